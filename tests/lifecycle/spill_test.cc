// Uploads that landed in a bare mount point are taken in.
#include <linux/ioctl.h>
#include <sys/ioctl.h>

#include "tests/hashstore/sample_hashstore.h"
#include "tests/lifecycle/mount_point_test.h"
#include "util/file.h"

namespace piecefs {
namespace {

class Spill : public MountPointTest {
 protected:
  // Of several batches, with an empty piece and one too large for a pack.
  void spill_into(const std::string& directory, int pieces = 300) const {
    const Path name_space = scratch_ / directory / "blobs/ns";
    for (int number = 0; number < pieces; ++number) {
      const Path path = name_space / std::to_string(number % 7) / std::to_string(number);
      create_directories(path.parent_path());
      write_file(path, sample_content(number, number == 1 ? 5'000'000 : number * 10));
    }
    output_of(fmt::format("cp -a {}/blobs expected", directory));
  }

  void expect_all_taken_in(const std::string& directory) const {
    EXPECT_EQ(
        shell(fmt::format("diff -r expected {0}/blobs; piecefs unmount {0}; ls -F {0}", directory)),
        "blobs\nhashstore\ntrash\n");
  }

  // As a power cut would: what the filesystem has not written is lost.
  void shut_down(const std::string& directory) const {
    uint32_t without_flush = 2;
    const File disk = File::open(scratch_ / directory, O_RDONLY);
    check(ioctl(disk.descriptor(), _IOR('X', 125, uint32_t), &without_flush), "cannot shut down");
  }
};

TEST_F(Spill, KeepsBytesOwnersModesAndMtimesAndCountsAsUploadedNow) {
  for (const std::string at : {"mnt", "store"}) {
    output_of("rm -rf store expected; piecefs init store; rm store/blobs");
    spill_into(at);
    const std::string listing = fmt::format(
        "cd {}/blobs/ns; find . -printf '%p %m %U:%G\\n' -type f -printf '%p %T@\\n' | sort", at);
    const std::string before = output_of(fmt::format(
        "(cd {}/blobs/ns; chown -R 1000:50 2; chmod 400 2/2; touch -d 2020-01-01 */*); {}", at,
        listing));
    EXPECT_THAT(output_of("piecefs mount store " + at), HasSubstr("took in 300 pieces"));
    EXPECT_EQ(output_of(listing), before);
    EXPECT_EQ(output_of(fmt::format("find {}/blobs -type f -cmin +5", at)), "");
    EXPECT_THAT(output_of("piecefs status " + at), HasSubstr("Nothing needs attention"));
    expect_all_taken_in(at);
  }
}

TEST_F(Spill, AUserTakesInTheirOwn) {
  EXPECT_EQ(shell_of_nobody(R"sh(
    piecefs init store > /dev/null; put mnt/blobs/ns/a piece
    serve store mnt; cat mnt/blobs/ns/a; piecefs unmount mnt; ls mnt | wc -l)sh"),
            "piece3\n");
}

TEST_F(Spill, IsFinishedAfterAKillAtAnyStep) {
  output_of("mkdir fast; mount -t tmpfs scratch fast");
  spill_into("original", 4);
  int kills = 0;
  for (const char* call : {"renameat2", "fsync", "pwrite64", "fdatasync", "unlinkat"}) {
    for (int count = 1;; ++count, ++kills) {
      SCOPED_TRACE(fmt::format("{} {}", call, count));
      output_of("rm -rf fast/*; piecefs init fast/store; cp -a original fast/mnt");
      const bool killed = shell(fmt::format(R"sh(
        strace -f -o trace -e trace={0} -e inject={0}:signal=KILL:when={1} \
          piecefs mount -f fast/store fast/mnt 2>/dev/null & tracer=$!
        settled() {{ test -e fast/mnt/.status || ! kill -0 $tracer; }}
        {{ await settled; piecefs unmount fast/mnt || true; wait $tracer || echo killed; }} 2>/dev/null
        )sh",
                                            call, count)) == "killed\n";
      output_of("piecefs mount fast/store fast/mnt");
      expect_all_taken_in("fast/mnt");
      ASSERT_FALSE(HasFailure());
      if (!killed) break;
    }
  }
  EXPECT_GE(kills, 20);
}

// The deletions reach the mount point's disk, and the store's disk keeps only what was synced.
TEST_F(Spill, IsDurableBeforeItIsDeleted) {
  REQUIRE_LOOP_DEVICES();
  mount_image("store", "100M");
  spill_into("mnt");
  mount();
  kill_daemon();
  shut_down("store");
  shell(R"sh(piecefs unmount mnt; umount store; rmdir store; mkdir store
             is_free() { test -z "$(losetup --associated store.img)"; }; await is_free
             mount -o loop store.img store; test "$(ls mnt | wc -l)" = 3)sh");
  output_of("piecefs mount store mnt");
  expect_all_taken_in("mnt");
}

TEST_F(Spill, AFileIsTakenOnlyOnceItsWriterHasClosedIt) {
  EXPECT_EQ(shell(R"sh(
    piecefs init store > /dev/null; put mnt/blobs/ns/closed whole
    exec 3> mnt/blobs/ns/open; printf first >&3
    serve store mnt 3>&-; ls mnt/blobs/ns
    printf ' and last' >&3; exec 3>&-
    took_both() { test "$(grep -c 'took in 1 ' daemon.log)" = 2; }; await took_both
    cat mnt/blobs/ns/open; piecefs unmount mnt; ls mnt | wc -l)sh"),
            "closed\nfirst and last3\n");
}

TEST_F(Spill, DifferentBytesUnderOneNameAreBothKeptAndReported) {
  shell(R"sh(piecefs init store; piecefs mount store mnt
             put mnt/blobs/ns/differs stored; put mnt/blobs/ns/same same; mkdir mnt/blobs/ns/directory
             piecefs unmount mnt; rm mnt/blobs; touch between
             put mnt/blobs/ns/differs spilt!; put mnt/blobs/ns/same same; put mnt/blobs/ns/directory x)sh");
  for (int round = 0; round < 2; ++round) {
    mount();
    EXPECT_THAT(status("/attention/0"),
                HasSubstr("ns/differs is not taken in: the store has diff"));
    EXPECT_EQ(read_file(blobs_ / "ns/differs"), "stored");
    // No filter from before its second upload may take it.
    EXPECT_EQ(output_of("find mnt/blobs -type f -cnewer between"), "mnt/blobs/ns/same\n");
    unmount();
    EXPECT_EQ(output_of("cat mnt/blobs.spill-*/ns/*"), "spilt!x");
  }
  EXPECT_THAT(read_file(scratch_ / "daemon.log"), HasSubstr("ns/directory is not taken in"));
}

TEST_F(Spill, WhatIsNoPieceStaysAndNoLinkIsFollowed) {
  shell(R"sh(put private/ns/secret secret; put mnt/blobs/ns/piece piece; put mnt/blobs/note note
             mkdir -p mnt/trash/ns; mkfifo mnt/blobs/ns/pipe; piecefs init mnt/blobs/ns/nested
             ln -s $PWD/private/ns/secret mnt/blobs/ns/file; ln -s $PWD/private/ns mnt/blobs/directory
             ln -s $PWD/private/ns mnt/trash/ns/2026-01-01
             ln -s $PWD/private mnt/blobs.spill-0000000000000000)sh");
  mount();
  EXPECT_THAT(files_below(blobs_), ElementsAre("ns/piece"));
  EXPECT_THAT(status("/attention"), HasSubstr("it is not a piece. The log names 4 more"));
  unmount();
  EXPECT_EQ(output_of("cat private/ns/secret; find mnt -type l -o -type p -o -name note | wc -l"),
            "secret6\n");
  output_of("piecefs verify mnt/blobs.spill-*/ns/nested");
}

TEST_F(Spill, TrashComesBackLiveAndAHashstoreIsReported) {
  shell(fmt::format("put mnt/trash/{}/2020-01-01/aa/piece trashed", kSatellite));
  shell(fmt::format("put mnt/hashstore/{}/s0/01/log-1 log", kSatelliteBase58));
  mount();
  EXPECT_EQ(read_file(blobs_ / kSatellite / "aa/piece"), "trashed");
  EXPECT_THAT(status("/attention/0"), HasSubstr("import-hashstore"));
  unmount();
  EXPECT_EQ(shell("landed mnt; cat mnt/hashstore.spill-*/*/s0/01/log-1; ls mnt | wc -l"), "log4\n");
}

TEST_F(Spill, AnotherProgramsTrashIsTakenWithItsPieces) {
  shell("put mnt/blobs/ns/a a; put mnt/trash/ns/2026-12-30/b b");
  mount();
  EXPECT_THAT(files_below(blobs_), ElementsAre("ns/a", "ns/b"));
}

TEST_F(Spill, AUsersTrashBesideItStays) {
  shell("put mnt/blobs/ns/a a; put mnt/trash/photos/2024-05-01/x.jpg photo");
  mount();
  EXPECT_THAT(files_below(blobs_), ElementsAre("ns/a"));
  unmount();
  EXPECT_EQ(read_file(mount_ / "trash/photos/2024-05-01/x.jpg"), "photo");
}

TEST_F(Spill, ANodesIsTakenFromAmongAnyOtherFiles) {
  shell(fmt::format("put mnt/blobs/{}/aa/piece piece", kSatellite));
  shell(R"sh(mkdir -p mnt/{temp,filestatcache,trash,hashstore/meta}
             touch mnt/{write-test123,bandwidth.db,.keep})sh");
  mount();
  EXPECT_EQ(read_file(blobs_ / kSatellite / "aa/piece"), "piece");
  unmount();
  EXPECT_EQ(shell("landed mnt"), "");
}

TEST_F(Spill, AHashstoreWithoutPiecesNeedsNoAttentionAndBlocksNoMove) {
  shell(R"sh(piecefs init store; piecefs init new; rm store/hashstore
             put store/hashstore/meta/sat.restore time; put store/hashstore/sat/s0/01/log-1 '')sh");
  EXPECT_THAT(output_of("piecefs mount store store; piecefs status store; piecefs unmount store"),
              HasSubstr("Nothing needs attention"));
  output_of("piecefs mount new store; piecefs unmount store");
  output_of("echo piece | tee store/hashstore.spill-*/sat/s0/01/log-1");
  expect_refusal("piecefs mount new store", "move it away");
}

TEST_F(Spill, NeedsAttentionForAsLongAsItIsOutside) {
  const std::string output = shell(R"sh(
    piecefs init store > /dev/null; mkdir -p mnt/blobs/ns; exec 3> mnt/blobs/ns/open
    serve store mnt 3>&-; piecefs status mnt; exec 3>&-
    is_calm() { grep -q 'Nothing needs attention' mnt/.status/summary; }; await is_calm
    piecefs unmount mnt)sh");
  EXPECT_THAT(output, HasSubstr("ns/open is not taken in"));
  EXPECT_THAT(output, Not(HasSubstr("piecefs verify")));
}

TEST_F(Spill, WaitsForRoomOnAFullDiskAndLeavesNoPartOfAPiece) {
  output_of("mkdir store; mount -t tmpfs -o size=40m scratch store");
  spill_into("mnt", 20);
  mount("--capacity 3MiB");
  EXPECT_THAT(status("/attention/0"), HasSubstr("ns/1/1 is not taken in"));
  EXPECT_EQ(files_below(blobs_).size(), 19);
  unmount();

  output_of("head -c 22M /dev/zero > store/filler");
  mount();
  EXPECT_THAT(status("/attention/0"), HasSubstr("ns/1/1 is not taken in"));
  output_of("rm store/filler");
  EXPECT_TRUE(
      eventually([&] { return read_file(scratch_ / "daemon.log").contains("took in 1 pieces"); }));
  expect_all_taken_in("mnt");
}

TEST_F(Spill, WaitsForAWritableMountEvenIfThatIsElsewhere) {
  output_of("piecefs init store; rm store/blobs");
  spill_into("store", 3);
  EXPECT_THAT(output_of("piecefs mount store store --read-only 2>/dev/null; piecefs status store"),
              HasSubstr("waits for a writable mount"));
  EXPECT_EQ(shell("ls store/blobs; piecefs unmount store; landed store"), "");
  mount();
  expect_all_taken_in("mnt");
  EXPECT_EQ(output_of("ls store | wc -l"), "3\n");
}

TEST_F(Spill, ASlowIntakeGoesOnBehindTheMount) {
  spill_into("mnt", 14);
  mount("", "strace -f -o /dev/null -e trace=unlinkat -e inject=unlinkat:delay_enter=500ms");
  const std::string log = read_file(scratch_ / "daemon.log");
  EXPECT_THAT(log, HasSubstr("mounting now"));
  EXPECT_THAT(log, Not(HasSubstr("took in")));
  EXPECT_THAT(status("/attention"), HasSubstr("still being taken in"));
  shell("await grep -q 'took in 14 pieces' daemon.log");
  expect_all_taken_in("mnt");
}

}  // namespace
}  // namespace piecefs
