#include <unistd.h>

#include "fs/sync/remote.h"
#include "tests/sync/two_mounts_test.h"

namespace piecefs {
namespace {

class Sync : public TwoMountsTest {
 protected:
  void put_storj_pieces(const Path& blobs, uint64_t first, uint64_t end) const {
    for (uint64_t i = first; i < end; ++i) {
      put(blobs / kSatellite / storj_path(numbered_id(i)), sample_content(i, i % 50));
    }
  }
  void put_varied_pieces() const {
    put_storj_pieces(source_blobs_, 0, 20);
    put(source_blobs_ / "ns/deep/er/it's a\nname\xff", "odd");
    for (const uint64_t size : {kMiB, 4 * kMiB, 4 * kMiB + 1, 9 * kMiB + 5}) {
      put(source_blobs_ / "ns" / std::to_string(size), sample_content(size, size));
    }
  }
  void expect_level() const {
    const auto listing = [&](const char* mount) {
      return output_of(
          fmt::format("cd {}/blobs; find . -type f -printf '%p %s %m %U %G %T@\\n' | sort", mount));
    };
    EXPECT_EQ(listing("src"), listing("mnt"));
    EXPECT_EQ(run("diff -rq src/blobs mnt/blobs").output, "");
  }
  std::string reported(const std::string& arguments, const std::string& query) const {
    return output_of(fmt::format("{{ piecefs sync --json {} 2>errors || true; }} | jq -cj '{}'",
                                 arguments, query));
  }
};

TEST_F(Sync, CopiesWhatIsLackingInEachDirection) {
  put_storj_pieces(source_blobs_, 0, 1300);
  put_storj_pieces(blobs_, 1100, 1400);
  EXPECT_EQ(reported("src mnt", "[.copied.pieces, .source_pieces, .dest_pieces]"),
            "[1100,1300,300]");
  EXPECT_THAT(output_of("piecefs sync mnt src"), HasSubstr("Copied 100 pieces"));
  EXPECT_EQ(run("diff -rq src/blobs mnt/blobs").output, "");
  EXPECT_EQ(reported("src mnt", "[.copied.pieces, .overhead_bytes < 200]"), "[0,true]");
}

TEST_F(Sync, KeepsAttributesAndDatesTheUploadAtArrival) {
  put_varied_pieces();
  output_of(R"(cd src/blobs/ns; chmod 750 deep; chmod 400 1048576 9437189
               touch -d '2001-02-03 04:05:06.789' 1048576 9437189
               [ $(id -u) != 0 ] || chown 12:34 deep 1048576 9437189
               cd ../../..; sleep 0.02; touch before; sleep 0.02; piecefs sync src mnt)");
  kill_daemon();
  mount();
  expect_level();
  EXPECT_EQ(output_of("stat -c '%a %u %g' mnt/blobs/ns/deep"),
            output_of("stat -c '%a %u %g' src/blobs/ns/deep"));
  EXPECT_EQ(output_of("find mnt/blobs -type f ! -newercm before"), "");
  EXPECT_EQ(output_of("ls -A mnt/.control"), "");
}

TEST_F(Sync, ComparesPathsAndNotIds) {
  const PieceId id = numbered_id(1);
  const std::string storj = storj_path(id);
  const std::string hex = to_hex(id);
  for (const Path& blobs : {source_blobs_, blobs_}) put(blobs / "ns" / storj, "x");
  for (const std::string& path : {"ns/" + storj.substr(0, storj.size() - 4), "ns/" + hex,
                                  "ns/a/" + hex, "ns/" + hex + ".gz", "other/" + storj}) {
    put(source_blobs_ / path, "x");
  }
  EXPECT_EQ(reported("src mnt", ".copied.pieces"), "5");
  EXPECT_EQ(files_below(blobs_), files_below(source_blobs_));
}

TEST_F(Sync, LeavesTrashedPiecesAndCountsNoTrashHit) {
  for (const char* name : {"ns/kept", "ns/swept", "ns/dir/swept"}) {
    put(blobs_ / name, "old");
    put(source_blobs_ / name, "newer");
  }
  put(blobs_ / "ns/kept", "newer");
  put(source_blobs_ / "ns/new", "new");
  sweep_keeping("ns", "kept");
  output_of("rmdir mnt/blobs/ns/dir");
  EXPECT_EQ(reported("src mnt", "[.copied.pieces, .trashed.pieces]"), "[1,2]");
  EXPECT_EQ(run("piecefs sync --checksum src mnt").status, 0);
  EXPECT_EQ(files_below(blobs_), Names({"ns/kept", "ns/new"}));

  // Nor is the trash copied out.
  output_of("rm -r src/blobs/ns; piecefs sync mnt src");
  EXPECT_EQ(files_below(source_blobs_), Names({"ns/kept", "ns/new"}));
  EXPECT_EQ(status("/namespaces/ns/trash_hits"), "0");
}

TEST_F(Sync, ReportsDifferingPiecesAndOverwritesNone) {
  for (const char* name : {"size", "content", "directory", "piece/below", "link", "new", "same"}) {
    put(source_blobs_ / "ns" / name, "source");
  }
  for (const char* name : {"size", "directory/below", "piece"}) put(blobs_ / "ns" / name, "dest");
  put(blobs_ / "ns/content", "sauces");
  put(blobs_ / "ns/same", "source");
  output_of("ln -s elsewhere mnt/blobs/ns/link");

  const Outcome outcome = run("piecefs sync src mnt");
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.output, HasSubstr("ns/size differs: 6 bytes in SOURCE, 4 in DEST"));
  const std::string paths = "[.problems[].path | .[3:]] | sort | join(\" \")";
  EXPECT_EQ(reported("src mnt", paths), "directory link piece/below size");
  for (const char* arguments : {"-c src mnt", "-cn src mnt", "-c -e ./rsh src host:mnt"}) {
    EXPECT_EQ(reported(arguments, paths), "content directory link piece/below size");
  }
  EXPECT_EQ(output_of("cd mnt/blobs/ns; cat size content piece new; readlink link"),
            "destsaucesdestsourceelsewhere\n");
}

TEST_F(Sync, ADryRunChangesNothing) {
  put(source_blobs_ / "ns/a", "abc");
  for (const char* ends : {"src mnt", "src host:mnt", "host:src mnt"}) {
    EXPECT_THAT(output_of(fmt::format("piecefs sync -n -e ./rsh {}", ends)),
                HasSubstr("nothing was changed. It would copy 1 piece"));
  }
  EXPECT_EQ(output_of("ls -A mnt/blobs"), "");
}

TEST_F(Sync, PushesAndPullsThroughARemoteShell) {
  put_varied_pieces();
  output_of(R"(ln -s mnt "it's a \$mount"; piecefs sync -e ./rsh src "me@[::1]:it's a \$mount")");
  expect_level();
  output_of("rm -r mnt/blobs/ns; piecefs sync -e \"env HOME=$PWD ./rsh\" 'far:~/src' mnt");
  expect_level();
  EXPECT_EQ(read_file(scratch_ / "hosts"), "me@::1\nfar\n");
}

TEST_F(Sync, GoesOnAfterACut) {
  for (int i = 0; i < 5; ++i) {
    put(source_blobs_ / "ns" / std::to_string(i), sample_content(i, i == 2 ? 9 * kMiB : 1000));
  }
  // This ends within the large piece, after some of it was staged.
  write_script("cut", R"(shift; exec sh -c "$*" < <(exec stdbuf -o0 head -c 7M))");
  const Outcome outcome = run("piecefs sync -e ./cut src host:mnt");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("the connection to host was cut"));
  EXPECT_EQ(files_below(blobs_), Names({"ns/0", "ns/1"}));
  EXPECT_TRUE(eventually([&] { return staged_files().empty(); }));
  EXPECT_EQ(reported("-e ./rsh src host:mnt", ".copied.pieces"), "3");
  expect_level();
}

TEST_F(Sync, ADamagedPieceIsNamedAndTheRestIsCopied) {
  put(source_blobs_ / "ns/bad", "the content to damage");
  put(source_blobs_ / "ns/good", "fine");
  output_of(R"(pack=$(echo src-store/.piecefs/packs/*)
               at=$(head -c 64K $pack | grep -abo 'to damage' | cut -d: -f1)
               printf X | dd of=$pack bs=1 seek=$at conv=notrunc)");
  const Outcome outcome = run("piecefs sync src mnt");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.output, HasSubstr("ns/bad was not copied: in SOURCE, cannot read"));
  EXPECT_EQ(files_below(blobs_), Names({"ns/good"}));
}

TEST_F(Sync, AnUploadUnderWayIsLeftForTheNextRun) {
  put(source_blobs_ / "ns/whole", "whole");
  output_of("exec 3>src/blobs/ns/open; echo half >&3; piecefs sync src mnt");
  EXPECT_EQ(files_below(blobs_), Names({"ns/whole"}));
}

TEST_F(Sync, AFullDestKeepsNoPartOfAPiece) {
  remount("--capacity 10M");
  for (const uint64_t size : {3 * kMiB, 6 * kMiB}) {
    for (const char* name : {"a", "b", "c", "d"}) {
      put(source_blobs_ / "ns" / name, sample_content(1, size));
    }
    const Outcome outcome = run("piecefs sync src mnt");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr("mnt: "));
    EXPECT_EQ(files_below(blobs_).size(), 10 * kMiB / size);
    EXPECT_EQ(output_of(fmt::format("find mnt/blobs -type f ! -size {}c", size)), "");
    output_of("rm -r mnt/blobs/ns");
  }
}

TEST_F(Sync, RefusesWhatItCannotSync) {
  output_of(R"(mkdir -p plain adopting/.status
               jq '.adopting = true' mnt/.status/status.json >adopting/.status/status.json)");
  write_script("chatty", R"(echo Welcome; exec ./rsh "$@")");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"src plain", "plain is not a piecefs mount"},
      {"src/blobs mnt", "src/blobs is not a piecefs mount"},
      {"src missing", "cannot open missing"},
      {"adopting mnt", "adopting is still adopting"},
      {"-e ./rsh src host:adopting", "adopting is still adopting"},
      {"a:src b:mnt", "cannot both be remote"},
      {"-e ./rsh -- src -oProxyCommand=x:mnt", "is not HOST:PATH"},
      {"-e ./chatty src host:mnt", "the other end said 'Welcome"},
      {"-e ./rsh --remote-piecefs absent src host:mnt", "ended with status 127"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run("piecefs sync " + arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.output, HasSubstr(message));
  }
  EXPECT_EQ(output_of("ls -A plain"), "");
}

TEST_F(Sync, OnlyTheOwnerReachesTheInventory) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  remount("--allow-other");
  const Outcome outcome = run(R"(chmod 755 .; cp $(command -v piecefs) copy
      setpriv --reuid 12345 --regid 12345 --clear-groups ./copy sync mnt mnt)");
  EXPECT_THAT(outcome.output, HasSubstr("only the owner of its store may sync mnt"));
}

TEST(Endpoints, AreReadAsRsyncReadsThem) {
  const auto parsed = [](const char* text) {
    const Endpoint endpoint = parse_endpoint(text);
    return endpoint.host + "|" + endpoint.mount;
  };
  EXPECT_EQ(parsed("mnt"), "|mnt");
  EXPECT_EQ(parsed("./a:b"), "|./a:b");
  EXPECT_EQ(parsed("/a[b]:c"), "|/a[b]:c");
  EXPECT_EQ(parsed("me@host:/a:b"), "me@host|/a:b");
  EXPECT_EQ(parsed("host:a[b]:c"), "host|a[b]:c");
  EXPECT_EQ(parsed("[fe80::1]:/a"), "fe80::1|/a");
  for (const char* text : {":a", "host:", "host::module", "rsync://host/a"}) {
    EXPECT_EQ(error_of([&] { parsed(text); }).code(), EINVAL) << text;
  }
}

}  // namespace
}  // namespace piecefs
