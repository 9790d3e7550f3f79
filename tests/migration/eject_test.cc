#include "tests/migration/migration_test.h"
#include "util/file.h"

namespace piecefs {
namespace {

class Eject : public MigrationTest {
 protected:
  std::string shown(const std::string& directory) const {
    return tree_of(directory + "/blobs") + tree_of(directory + "/trash/");
  }
  // Adopts a node and leaves pieces in every state and place. Returns what the mount showed.
  std::string use_a_node() {
    make_node(4);
    output_of("piecefs init store --adopt");
    mount("--no-hold");
    for (const uint64_t number : {10, 11, 12})
      put_file(blobs_ / piece_path(number), piece_content(number));
    put_file(blobs_ / "other/large", sample_content(1, 5'000'000));
    sweep_keeping(kSatellite, storj_path(numbered_id(0)) + " " + storj_path(numbered_id(1)) + " " +
                                  storj_path(numbered_id(10)));
    put_file(blobs_ / piece_path(2), "uploaded again");
    output_of(
        fmt::format(R"(cd mnt; rm blobs/{1}; rmdir $(dirname blobs/{1}); chmod 440 blobs/other/large
      mkdir -p $(dirname blobs/{0}/{3}); mv trash/{0}/{2}/{3} blobs/{0}/{3}
      ln -s large blobs/other/link; mkdir blobs/other/empty; echo more >>info.db)",
                    kSatellite, piece_path(1), kOldDay, storj_path(numbered_id(5))));
    std::string before = shown("mnt");
    unmount();
    return before;
  }
};

TEST_F(Eject, GivesWhatTheMountShowed) {
  const std::string before = use_a_node();
  EXPECT_EQ(
      output_of(
          "piecefs eject store --json 2>/dev/null | jq -c '[.pieces_unpacked, .pieces_moved]'"),
      "[4,4]\n");
  EXPECT_EQ(shown("store"), before);
  EXPECT_EQ(output_of("ls -A store; cat store/info.db"),
            "blobs\ninfo.db\nstorage-dir-verification\ntemp\ntrash\nrows\nmore\n");
}

TEST_F(Eject, FinishesAfterAKillAtAnyStep) {
  REQUIRE_LOOP_DEVICES();
  const std::string before = use_a_node();
  use_memory_disk();
  int kills = 0;
  for (const char* call : {"rename", "fallocate", "syncfs", "unlinkat"}) {
    const int stride = call == std::string_view("unlinkat") ? 5 : 1;
    for (int count = 1;; count += stride, ++kills) {
      SCOPED_TRACE(fmt::format("{} {}", call, count));
      output_of("rm -rf fast/node; cp -a store fast/node");
      if (run(killed_at(call, count) + " piecefs eject fast/node").status == 0) break;
      if (exists(scratch_ / "fast/node/storage-dir-verification")) {
        ASSERT_EQ(shown("fast/node"), before);
      }
      // What it has put back so far must not pass for spill.
      if (is_directory(scratch_ / "fast/node/blobs")) {
        const std::string interrupted = tree_of("fast/node");
        ASSERT_EQ(run("piecefs mount fast/node fast/node").status, 1);
        ASSERT_EQ(tree_of("fast/node"), interrupted);
      }
      output_of("piecefs eject fast/node");
      ASSERT_EQ(shown("fast/node"), before);
      ASSERT_EQ(output_of("ls -A fast/node | wc -l"), "5\n");
    }
  }
  EXPECT_GE(kills, 20);
}

TEST_F(Eject, WorksOnADiskThatIsFull) {
  REQUIRE_LOOP_DEVICES();
  mount_image("store", "96M", "mkfs.ext4 -q -m 0 -b 4096");
  mount();
  uint64_t stored = 0;
  const auto content = [](uint64_t number) { return sample_content(number, 500'000); };
  while (error_of([&] {
           put_file(blobs_ / "ns" / std::to_string(stored), content(stored));
         }).code() == 0) {
    ++stored;
  }
  ASSERT_GT(stored, 100);
  unmount();
  run("cat /dev/zero >store/filler");
  EXPECT_NE(run(killed_at("fallocate", 9) + " piecefs eject store").status, 0);
  EXPECT_THAT(run("piecefs mount store mnt").output, HasSubstr("`piecefs eject` has not finished"));
  output_of("piecefs eject store");
  for (uint64_t number = 0; number < stored; ++number) {
    ASSERT_TRUE(read_file(store_ / "blobs/ns" / std::to_string(number)) == content(number))
        << number;
  }
}

TEST_F(Eject, RefusesWhileASweepIsHeldOrInodesAreShort) {
  REQUIRE_LOOP_DEVICES();
  output_of("mkdir store; mount -t tmpfs -o nr_inodes=60 scratch store");
  mount();
  for (int i = 0; i < 60; ++i) put_file(blobs_ / "ns" / std::to_string(i), "piece");
  sweep_keeping("ns", "unrelated");
  unmount();
  EXPECT_THAT(run("piecefs eject store").output, HasSubstr("sweep 1 is held"));
  mount();
  output_of("piecefs restore mnt 1");
  unmount();
  EXPECT_THAT(run("piecefs eject store").output, HasSubstr("more inodes"));
  mount();
  EXPECT_EQ(files_below(blobs_).size(), 60);
}

TEST_F(Eject, NoPieceSeemsOlderToANodeThanItIs) {
  mount();
  for (const std::string& path : {piece_path(0), std::string("photos/a.jpg")}) {
    put_file(blobs_ / path, "piece");
    output_of("touch -d @1500000000 mnt/blobs/" + path);
  }
  const std::string uploaded = output_of("stat -c %z mnt/blobs/" + piece_path(0));
  unmount();
  output_of("piecefs eject store");
  EXPECT_EQ(output_of("stat -c %y store/blobs/" + piece_path(0)), uploaded);
  EXPECT_EQ(output_of("stat -c %Y store/blobs/photos/a.jpg"), "1500000000\n");
}

TEST_F(Eject, KeepsWhatClientsDidToAdoptedFiles) {
  make_node(3);
  output_of("piecefs init store --adopt");
  mount();
  output_of(
      fmt::format("cd mnt/blobs; chmod 400 {0}; touch -d 2020-01-01 {1}; echo more >>{2}; touch -d "
                  "2020-01-01 {2}",
                  piece_path(0), piece_path(1), piece_path(2)));
  const std::string uploads =
      output_of(fmt::format("cd mnt/blobs; stat -c %z {} {}", piece_path(1), piece_path(2)));
  unmount();
  output_of("piecefs eject store");
  EXPECT_EQ(output_of("stat -c %a store/blobs/" + piece_path(0)), "400\n");
  EXPECT_EQ(
      output_of(fmt::format("cd store/blobs; stat -c %y {} {}", piece_path(1), piece_path(2))),
      uploads);
}

TEST_F(Eject, LosesNoFileToANameThatIsTaken) {
  mount();
  put_file(mount_ / ".piecefs/format", "a client's");
  put_file(mount_ / "info.db", "the node's");
  unmount();
  put_file(store_ / "info.db", "made on the bare directory");
  EXPECT_THAT(output_of("piecefs eject store"), HasSubstr("piecefs-set-aside"));
  EXPECT_EQ(read_file(store_ / "info.db"), "the node's");
  EXPECT_EQ(output_of("grep -rh . store/piecefs-set-aside | sort"),
            "a client's\nmade on the bare directory\n");
}

TEST_F(Eject, LeavesNoGuardAndKeepsUploadsThatWereNotTakenIn) {
  mount();
  put_file(blobs_ / "ns/both", "stored");
  unmount();
  output_of("rm store/{blobs,hashstore}");
  put_file(store_ / "blobs/ns/both", "spilled");
  put_file(store_ / "blobs/ns/new", "new");
  put_file(store_ / "hashstore/log", "log");
  output_of("piecefs mount store store --read-only; piecefs unmount store");
  EXPECT_THAT(output_of("piecefs eject store"), HasSubstr("guard files"));
  EXPECT_EQ(output_of("ls -AF store"), "blobs/\npiecefs-set-aside/\ntrash/\n");
  EXPECT_EQ(output_of("cat store/blobs/ns/{both,new}"), "storednew");
  EXPECT_EQ(output_of("grep -rh . store/piecefs-set-aside | sort"), "log\nspilled\n");
}

TEST_F(Eject, SetsAsideADamagedPieceAndFinishes) {
  mount();
  const std::string content = sample_content(1, 600'000);
  put_file(blobs_ / "ns/damaged", content);
  put_file(blobs_ / "ns/whole", "whole");
  unmount();
  File::open(store_ / ".piecefs/packs/00000000", O_WRONLY).write_at(590'000, "flipped");
  const Outcome outcome = run("piecefs eject store");
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.output, HasSubstr("blobs/ns/damaged"));
  EXPECT_THAT(files_below(store_ / "blobs"), ElementsAre("ns/whole"));
  EXPECT_TRUE(read_file(store_ / "piecefs-set-aside/0/blobs/ns/damaged")
                  .starts_with(content.substr(0, 500'000)));
}

TEST_F(Eject, KeepsTrashedPiecesThatWantOnePath) {
  mount("--no-hold");
  for (const auto& [path, content] : {std::pair("a", "first"), {"a", "second"}, {"a/b", "third"}}) {
    put_file(blobs_ / "ns" / path, content);
    sweep_keeping("ns", "unrelated");
  }
  unmount();
  output_of("piecefs eject store");
  EXPECT_EQ(output_of("find store -type f -exec grep -h . {} + | sort"), "first\nsecond\nthird\n");
}

}  // namespace
}  // namespace piecefs
