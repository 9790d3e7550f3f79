#include <nlohmann/json.hpp>

#include "tests/migration/migration_test.h"
#include "util/file.h"

namespace piecefs {
namespace {

class Adopt : public MigrationTest {
 protected:
  void unpack_storjs_node() const {
    output_of(fmt::format("tar xf {}/storage.tar.gz; mv storage store", storj_data().string()));
  }
  std::string count(const std::string& state) const {
    return status(fmt::format("/namespaces/{}/{}/pieces", kSatellite, state));
  }
  void expect_refusal(const std::string& cause, const std::string& options = "") const {
    const std::string before = tree_of("store");
    const Outcome outcome = run("piecefs init store --adopt " + options);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr(cause));
    EXPECT_EQ(tree_of("store"), before);
  }
};

TEST_F(Adopt, StorjsFilterTrashesWhatStorjsCollectorDoes) {
  REQUIRE_STORJ_DATA();
  unpack_storjs_node();
  output_of("piecefs init store --adopt");
  mount("--retention 36500d");
  output_of(fmt::format("cp {}/retain/nohash/* mnt/.control/", storj_data().string()));

  const auto node = nlohmann::json::parse(read_file(storj_data() / "storage.json"));
  std::set<int> trashed;
  for (const auto& piece : node["pieces"]) {
    Path path = mount_ / piece["path"].get<std::string>();
    if (!exists(path)) {
      trashed.insert(piece["i"].get<int>());
      path = mount_ / ".trash" / kSatellite / status("/sweeps/4/time").substr(0, 10) /
             storj_path(numbered_id(piece["i"]));
    }
    EXPECT_EQ(to_hex(sha256(read_file(path))), piece["file_sha256"].get<std::string>()) << path;
  }
  EXPECT_THAT(trashed, ElementsAre(0, 4, 8, 24));
  EXPECT_EQ(count("live"), "24");
  EXPECT_EQ(count("trash"), "8");
  EXPECT_EQ(status("/sweeps/0/time"), "2026-11-20T23:59:59Z");
  EXPECT_EQ(status("/sweeps/3/time"), "2026-11-27T23:59:59Z");
}

TEST_F(Adopt, ThenEjectGivesStorjsNodeBackUnchanged) {
  REQUIRE_STORJ_DATA();
  unpack_storjs_node();
  const std::string before = tree_of("store");
  output_of("piecefs init store --adopt");
  mount();
  await_indexing();
  unmount();
  EXPECT_THAT(output_of("piecefs eject store"), HasSubstr("retain.status"));
  EXPECT_EQ(tree_of("store"), before);
}

TEST_F(Adopt, CopiesNothingAndEjectsWithoutHavingIndexed) {
  make_node(5);
  add_oddities();
  const std::string inodes = "find store -type f -name '*.sj1' -printf '%i %C@\\n' | sort";
  const std::string before = tree_of("store") + output_of(inodes);
  output_of("piecefs init store --adopt --index index");
  EXPECT_EQ(output_of("find store -mindepth 1 -maxdepth 1 ! -type f"), "store/.piecefs\n");
  output_of("piecefs eject store");
  EXPECT_EQ(tree_of("store") + output_of(inodes), before);
  EXPECT_EQ(output_of("ls -A index"), "");
}

TEST_F(Adopt, ShowsEveryOddityAndGivesItBack) {
  make_node(5);
  add_oddities();
  const std::string before = tree_of("store");
  const std::string blobs = tree_of("store/blobs");
  const std::string trash = tree_of("store/trash");
  output_of("piecefs init store --adopt");
  for (int round = 0; round < 2; ++round) {
    mount();
    EXPECT_EQ(tree_of("mnt/blobs"), blobs);
    EXPECT_EQ(tree_of("mnt/trash/"), trash);
    await_indexing();
    unmount();
  }
  output_of("piecefs eject store");
  EXPECT_EQ(tree_of("store"), before);
}

TEST_F(Adopt, LeavesNoRegularFileBeyondCollection) {
  make_node(5);
  add_oddities();
  output_of("piecefs init store --adopt");
  mount();
  const std::string other = storj_path(numbered_id(99));
  // By their mtime, five pieces and the one without a suffix are old. The rest changed just now.
  output_of(
      fmt::format("echo {1} | piecefs filter build --namespace {0} -o weekly\n"
                  "cp weekly mnt/.control/",
                  kSatellite, other));
  EXPECT_EQ(status("/sweeps/2/pieces"), "6");
  EXPECT_EQ(status("/sweeps/2/spared/pieces"), "4");
  sweep_keeping(kSatellite, other);
  EXPECT_EQ(output_of("cd mnt/blobs; find . -type f"), "./README\n");
  EXPECT_EQ(read_file(blobs_ / kSatellite / "aa/link"), "top\n");
}

TEST_F(Adopt, TrashWithoutDaysIsTrashedToday) {
  make_node(1);
  output_of(fmt::format("cd store/trash; rm .trash-uses*; cd {0}; mv {1}/* .; rmdir {1}",
                        kSatellite, kOldDay));
  output_of("piecefs init store --adopt");
  mount();
  EXPECT_EQ(read_file(trash_day(kSatellite) / storj_path(numbered_id(2))), piece_content(2));
  EXPECT_TRUE(exists(mount_ / "trash/.trash-uses-day-dirs-indicator"));
  output_of("touch mnt/.control/restore");
  await_indexing();
  EXPECT_EQ(count("live"), "4");
}

TEST_F(Adopt, MtimesOfAnyAgeCountAndComeBack) {
  make_node(2);
  output_of(fmt::format("cd store/blobs; touch -d @1 {}; touch -d 2100-01-01 {}", piece_path(0),
                        piece_path(1)));
  const std::string before = tree_of("store/blobs");
  output_of("piecefs init store --adopt");
  mount();
  output_of(fmt::format(
      "echo {} | piecefs filter build --namespace {} -o weekly; cp weekly mnt/.control/",
      storj_path(numbered_id(99)), kSatellite));
  EXPECT_THAT(files_below(blobs_), ElementsAre(piece_path(1)));
  output_of("piecefs restore mnt 2");
  unmount();
  output_of("piecefs eject store");
  EXPECT_EQ(tree_of("store/blobs"), before);
}

TEST_F(Adopt, ADirectoryWithoutTrashGetsNone) {
  put_file(store_ / "blobs/sha256" / to_hex(numbered_id(1)), "layer");
  put_file(store_ / "index.json", "{}");
  const std::string before = tree_of("store");
  output_of("piecefs init store --adopt; piecefs eject store");
  EXPECT_EQ(tree_of("store"), before);
}

TEST_F(Adopt, TheStoreMayBeItsOwnMountPoint) {
  make_node(2);
  output_of("piecefs init store --adopt; piecefs mount store store");
  EXPECT_EQ(read_file(store_ / "blobs" / piece_path(1)), piece_content(1));
  EXPECT_EQ(read_file(store_ / "storage-dir-verification"), "id\n");
  EXPECT_THAT(run("piecefs eject store").output, HasSubstr("unmount it first"));
  EXPECT_THAT(run("piecefs init store --adopt").output, HasSubstr("a store already"));
  output_of("piecefs unmount store");
  EXPECT_THAT(run("piecefs init store --adopt").output, HasSubstr("a store already"));
}

TEST_F(Adopt, TakesAFormerMountPointWithoutItsGuardsAndGuardsItAgain) {
  output_of("piecefs init other; piecefs mount other store; piecefs unmount store");
  expect_refusal("has no blobs/ to adopt");
  output_of("rm store/blobs");
  put_file(store_ / "blobs" / piece_path(1), piece_content(1));
  output_of("piecefs init store --adopt");
  EXPECT_THAT(run("LC_ALL=C mkdir -p store/blobs/ns").output, HasSubstr("Not a directory"));
  output_of("piecefs eject store");
  EXPECT_THAT(files_below(store_), ElementsAre("blobs/" + piece_path(1)));
}

TEST_F(Adopt, RefusesADirectoryInUse) {
  make_node(2);
  for (const Path& path : {store_ / "info.db", store_ / "blobs" / piece_path(0)}) {
    const File held = File::open(path, O_RDONLY);
    expect_refusal("is in use");
  }
  if (geteuid() != 0) return;
  // Where the processes that use it cannot be seen.
  const File held = File::open(store_ / "info.db", O_RDONLY);
  EXPECT_THAT(run("unshare --pid --fork --mount-proc piecefs init store --adopt").output,
              HasSubstr("a process has store/info.db open"));
}

TEST_F(Adopt, RefusesWhatItCouldNotGiveBack) {
  make_node(2);
  expect_refusal("must be outside", "--index store/index");
  output_of("mkdir store/.status");
  expect_refusal("a mount needs that name");
  output_of("rmdir store/.status; mv store/blobs elsewhere; ln -s ../elsewhere store/blobs");
  expect_refusal("is a link or a file");
  output_of("rm store/blobs; mkdir -p store/storage/blobs");
  expect_refusal("the pieces are in store/storage");
}

TEST_F(Adopt, RefusesAnIndexThatWouldNotFitAndAMountInside) {
  REQUIRE_LOOP_DEVICES();
  make_node(2);
  output_of("mkdir small; mount -t tmpfs -o size=9m scratch small");
  for (int i = 0; i < 4000; ++i) put_file(store_ / "blobs/many" / std::to_string(i), "");
  expect_refusal("the index of about 4006 pieces needs", "--index small/index");
  output_of("mount -t tmpfs scratch store/temp");
  expect_refusal("store/temp is a mount point");
}

TEST_F(Adopt, FinishesAfterAKillAtAnyStep) {
  REQUIRE_LOOP_DEVICES();
  make_node(3);
  add_oddities();
  use_memory_disk();
  const std::string before = tree_of("store");
  const std::string command = "piecefs init fast/node --adopt --index fast/index";
  int kills = 0;
  for (const char* call : {"rename", "unlinkat", "fdatasync", "fchmod"}) {
    for (int count = 1;; ++count, ++kills) {
      SCOPED_TRACE(fmt::format("{} {}", call, count));
      output_of("rm -rf fast/*; cp -a store fast/node");
      if (run(killed_at(call, count) + " " + command).status == 0) break;
      // A node would run on what is left, and fail audits.
      ASSERT_TRUE(!exists(scratch_ / "fast/node/storage-dir-verification") ||
                  tree_of("fast/node/trash") + tree_of("fast/node/blobs") ==
                      tree_of("store/trash") + tree_of("store/blobs"));
      if (exists(scratch_ / "fast/node/.piecefs/task")) {
        ASSERT_THAT(run("piecefs mount fast/node mnt").output, HasSubstr("run it again"));
        ASSERT_THAT(run("piecefs mount fast/node fast/node").output, HasSubstr("run it again"));
      }
      output_of(command + "; piecefs eject fast/node");
      ASSERT_EQ(tree_of("fast/node"), before);
    }
  }
  EXPECT_GE(kills, 12);
}

TEST_F(Adopt, IndexingResumesAfterKills) {
  make_node(600);
  const std::string blobs = tree_of("store/blobs");
  output_of("piecefs init store --adopt");
  for (const int count : {40, 200, 300}) {
    const std::string daemon = " timeout 20 piecefs mount store mnt -f || echo status $?";
    EXPECT_THAT(run(killed_at("getdents64", count) + daemon).output, HasSubstr("status 137"));
    run("fusermount3 -uz mnt");
  }
  mount();
  await_indexing();
  EXPECT_EQ(count("live"), "600");
  EXPECT_EQ(count("trash"), "3");
  EXPECT_EQ(tree_of("mnt/blobs"), blobs);
}

}  // namespace
}  // namespace piecefs
