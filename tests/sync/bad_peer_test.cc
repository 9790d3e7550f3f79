// The test plays the remote end, through two FIFOs, and breaks the protocol.
#include <unistd.h>

#include <csignal>
#include <future>

#include "fs/sync/protocol.h"
#include "fs/sync/requests.h"
#include "gc/reconcile/reconcile.h"
#include "tests/sync/two_mounts_test.h"

namespace piecefs {
namespace {

using Misbehaviour = std::function<void(Channel&)>;

class BadPeer : public TwoMountsTest {
 protected:
  // Reconciles honestly, as a SOURCE of one piece or an empty DEST, and then misbehaves.
  Outcome meet(Side side, const Misbehaviour& misbehave) {
    std::signal(SIGPIPE, SIG_IGN);
    output_of("rm -f to-peer from-peer; mkfifo to-peer from-peer");
    write_script("bridge",
                 "cat <&0 >to-peer 2>/dev/null & cat from-peer 2>/dev/null; kill $! 2>&-");
    auto command = std::async(std::launch::async, [&] {
      return run(side == Side::kSource ? "piecefs sync -e ./bridge peer:x mnt"
                                       : "piecefs sync -e ./bridge src peer:x");
    });
    const File input = File::open(scratch_ / "to-peer", O_RDONLY);
    output_ = File::open(scratch_ / "from-peer", O_WRONLY);
    Channel channel(input.descriptor(), output_.descriptor());
    const Error error = error_of([&] { play(side, channel, misbehave); });
    EXPECT_THAT(error.code(), testing::AnyOf(0, EPIPE)) << error.what();
    output_ = File();
    return command.get();
  }

  static void play(Side side, Channel& channel, const Misbehaviour& misbehave) {
    open_session(channel, side, {});
    const Swap swap = swap_over(channel, side);
    const auto scan = [&](const auto&, const EntrySink& sink) {
      if (side == Side::kSource) sink(std::vector<InventoryEntry>{{1, 1}});
    };
    reconcile({side, scan, swap, [&](auto) {
                 swap(encode(1));
                 misbehave(channel);
                 channel.flush();
               }});
  }

  static void offer(Channel& channel, const std::string& path, uint64_t size) {
    channel.send(FrameKind::kOffers, encode(Offer{path, size}));
    channel.receive(FrameKind::kWanted);
  }
  static std::string start_piece(Channel& channel, uint64_t size, mode_t mode = 0644) {
    std::string start = encode(PieceDescription{size, {{0755}, {mode}}});
    channel.send(FrameKind::kPieceStart, start);
    return start;
  }
  static void end_piece(Channel& channel, const std::string& start, std::string_view content) {
    channel.send(FrameKind::kPieceEnd,
                 encode(piece_seal("ns/a", start, hash_next_part(0, content))));
    channel.receive(FrameKind::kOutcomes);
    channel.send(FrameKind::kOffers, "");
  }
  void expect_refusal(const Outcome& outcome, const std::string& message, int status = 1) const {
    EXPECT_EQ(outcome.status, status) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(message));
    EXPECT_EQ(output_of("ls -A mnt/blobs"), "");
  }

  File output_;
};

TEST_F(BadPeer, AnHonestPieceArrivesWithoutSetIdBits) {
  const Outcome outcome = meet(Side::kSource, [](Channel& channel) {
    offer(channel, "ns/a", 3);
    const std::string start = start_piece(channel, 3, S_IFCHR | 06755);
    channel.send(FrameKind::kPiecePart, "abc");
    end_piece(channel, start, "abc");
  });
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(output_of("cat mnt/blobs/ns/a; stat -c %A mnt/blobs/ns/a"), "abc-rwxr-xr-x\n");
}

TEST_F(BadPeer, BadPathsAreRefused) {
  std::string deep = "ns";
  while (deep.size() <= 4000) deep += "/a";
  for (const std::string& path : std::vector<std::string>{
           "../outside", "ns/../../.control/restore", (scratch_ / "outside").string(),
           "no-namespace", "", "ns//a", "ns/./a", "ns/a/", std::string("ns/a\0b", 6),
           "ns/" + std::string(256, 'a'), deep, "\033[2J/.."}) {
    const Outcome outcome = meet(Side::kSource, [&](Channel& channel) { offer(channel, path, 1); });
    expect_refusal(outcome, "offered a bad path");
    EXPECT_THAT(outcome.output, Not(HasSubstr("\033")));
  }
  EXPECT_EQ(output_of("find . -name outside"), "");
}

TEST_F(BadPeer, BadLengthsAreRefused) {
  const auto refused = [&](const std::string& message, const Misbehaviour& misbehave) {
    expect_refusal(meet(Side::kSource, misbehave), message);
  };
  refused("over the limit of 16",
          [&](Channel&) { EXPECT_EQ(write(output_.descriptor(), "O\xff\xff\xff\xff", 5), 5); });
  refused("cut short", [](Channel& channel) { channel.send(FrameKind::kOffers, "\x7fns/a"); });
  refused("over 1024 items", [](Channel& channel) {
    channel.send(FrameKind::kOffers, encode_items(std::vector<Offer>(1025, {"ns/a", 1})));
  });
  refused("and then announced 4", [](Channel& channel) {
    offer(channel, "ns/a", 3);
    start_piece(channel, 4);
  });
  for (const char* part : {"", "ab", "abcd"}) {
    refused("a wrong length", [&](Channel& channel) {
      offer(channel, "ns/a", 3);
      start_piece(channel, 3);
      channel.send(FrameKind::kPiecePart, part);
    });
  }
  refused("was due", [](Channel& channel) {
    offer(channel, "ns/a", 3);
    end_piece(channel, start_piece(channel, 3), "");
  });
  const Outcome huge = meet(Side::kSource, [](Channel& channel) {
    offer(channel, "ns/a", UINT64_MAX);
    channel.receive(FrameKind::kOutcomes);
    channel.send(FrameKind::kOffers, "");
  });
  expect_refusal(huge, "DEST has no room", 3);
}

TEST_F(BadPeer, WrongBytesAreNotStored) {
  const Outcome outcome = meet(Side::kSource, [](Channel& channel) {
    offer(channel, "ns/a", 3);
    const std::string start = start_piece(channel, 3);
    channel.send(FrameKind::kPiecePart, "abd");
    end_piece(channel, start, "abc");
  });
  expect_refusal(outcome, "ns/a was not copied: it was damaged on the way", 3);
}

TEST_F(BadPeer, HalfAPieceIsNeverSeenAndDoesNotOutliveTheDaemon) {
  const Outcome outcome = meet(Side::kSource, [&](Channel& channel) {
    offer(channel, "ns/a", 9 * kMiB);
    start_piece(channel, 9 * kMiB);
    for (int i = 0; i < 5; ++i) channel.send(FrameKind::kPiecePart, std::string(kPartBytes, 'x'));
    EXPECT_TRUE(
        eventually([&] { return !output_of("find store -size 4096k -name 'x*'").empty(); }));
    EXPECT_EQ(output_of("ls -A mnt/blobs"), "");
    kill_daemon();
  });
  EXPECT_EQ(outcome.status, 1);
  mount();
  EXPECT_TRUE(eventually([&] { return staged_files().empty(); }));
  EXPECT_EQ(output_of("ls -A mnt/blobs"), "");
}

TEST_F(BadPeer, APieceThatIsTrashedWhileItsTwinTravelsStaysThere) {
  const Outcome outcome = meet(Side::kSource, [&](Channel& channel) {
    offer(channel, "ns/a", 3);
    put(blobs_ / "ns/a", "own");
    sweep_keeping("ns", "other");
    const std::string start = start_piece(channel, 3);
    channel.send(FrameKind::kPiecePart, "abc");
    end_piece(channel, start, "abc");
  });
  EXPECT_THAT(outcome.output, HasSubstr("Left in DEST's trash: 1 piece"));
  EXPECT_THAT(files_below(blobs_), IsEmpty());
}

TEST_F(BadPeer, ADestMustAnswerEachOffer) {
  put(source_blobs_ / "ns/a", "abc");
  const auto answering = [&](const std::string& wanted, const std::string& outcomes) {
    return meet(Side::kDest, [&](Channel& channel) {
      channel.receive(FrameKind::kOffers);
      channel.send(FrameKind::kWanted, wanted);
      channel.send(FrameKind::kOutcomes, outcomes);
    });
  };
  expect_refusal(answering("\1\1", ""), "2 answers to 1 offers");
  expect_refusal(answering({'\0'}, ""), "0 answers to 1 offers");
  expect_refusal(answering({'\0'}, encode(99, std::string())), "an unknown outcome");
}

}  // namespace
}  // namespace piecefs
