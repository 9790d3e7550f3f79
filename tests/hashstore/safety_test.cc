// What an import refuses, keeps and survives.
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <numeric>
#include <random>
#include <thread>

#include "tests/hashstore/import_test.h"

namespace piecefs {
namespace {

using std::filesystem::exists;

class ImportSafetyTest : public ImportTest {
 protected:
  // Gives `logs` pieces 0, 1, 2 and so on.
  std::vector<uint64_t> fill(SampleStore& logs, uint64_t count, uint64_t per_log, size_t bytes) {
    std::vector<uint64_t> pieces(count);
    std::iota(pieces.begin(), pieces.end(), 0);
    for (const uint64_t i : pieces) logs.add(sample_piece(i, bytes), live(i, i / per_log));
    logs.write_table();
    return pieces;
  }
  void expect_no_mount() const {
    EXPECT_THAT(run("piecefs mount store mnt").output,
                HasSubstr("`piecefs import-hashstore` has not finished"));
  }
};

TEST_F(ImportSafetyTest, ListsDamageAndKeepsItsLogsUntilToldOtherwise) {
  fill(s0_, 8, 2, 1000);
  File::open(s0_.log_path(1), O_WRONLY).write_at(10, "flaw");
  std::filesystem::resize_file(s0_.log_path(2), 2000);
  std::filesystem::remove(s0_.log_path(3));

  for (int run = 0; run < 2; ++run) {
    const Outcome outcome = import("hashstore --delete-logs");
    EXPECT_EQ(outcome.status, 4);
    EXPECT_THAT(outcome.output, HasSubstr("Not imported           4 pieces"));
    for (const uint64_t piece : {2, 5, 6, 7}) {
      EXPECT_THAT(outcome.output, HasSubstr(storj_path(numbered_id(piece))));
    }
    EXPECT_EQ(logs_left(), "1 2\n");
    EXPECT_FALSE(exists(satellite_));
  }
  // The node has run meanwhile, and has made the directory anew.
  s1_.add(sample_piece(10), live(10));
  s1_.write_table();
  expect_import("hashstore --delete-damaged-logs --json", 4, "\"cause\": \"its log is missing\"");
  EXPECT_EQ(output_of("ls hashstore"), "");
  mount();
  expect_live({0, 1, 3, 4, 10});
}

TEST_F(ImportSafetyTest, NeverOverwritesALivePiece) {
  fill(s0_, 3, 1, 1000);
  mount();
  const std::string other = sample_piece(77);
  for (const uint64_t piece : {0, 1}) {
    std::filesystem::create_directories(live_path(piece).parent_path());
    write_file(live_path(piece), piece == 0 ? sample_piece(0) : other);
  }
  unmount();
  expect_import("hashstore --delete-logs", 4, "a different live piece");
  EXPECT_EQ(logs_left(), "1\n");
  mount();
  EXPECT_EQ(read_file(live_path(1)), other);
  EXPECT_EQ(files_below(blobs_).size(), 3);
}

TEST_F(ImportSafetyTest, FindsAdoptedPiecesThatAreNotIndexedYet) {
  s0_.add(sample_piece(0), live(0, 0));
  s0_.add(sample_piece(77), live(1, 1));
  s0_.add(sample_piece(2), live(2, 2));
  s0_.add(sample_piece(4), trashed(4, 1, 2));
  write_restore_time();
  s0_.write_table();
  const auto place = [&](const Path& path, uint64_t piece) {
    std::filesystem::create_directories((store_ / path).parent_path());
    write_file(store_ / path, sample_piece(piece));
  };
  for (const uint64_t piece : {0, 1, 3}) place(live_path(piece).lexically_relative(mount_), piece);
  place("trash/" + trash_name(5, 1), 5);
  output_of("mv hashstore store/; piecefs init store --adopt");

  expect_import("--delete-logs", 4, "2 deleted, 1 kept");
  mount();
  expect_live({0, 1, 2, 3});
  EXPECT_EQ(files_below(mount_ / ".trash"), (Names{trash_name(4, 1), trash_name(5, 1)}));
}

TEST_F(ImportSafetyTest, RefusesARunningNodeAndAWrongDirectoryAndStillMounts) {
  fill(s0_, 2, 1, 1000);
  expect_import("hashstore/*/s0", 1, "is not a hashstore");
  const Outcome outcome =
      run("flock hashstore/*/s0/meta/lock piecefs import-hashstore store . --delete-logs");
  EXPECT_THAT(outcome.output, HasSubstr("stop the node first"));
  output_of("mv hashstore/*/s0/01 elsewhere; ln -s $PWD/elsewhere $(echo hashstore/*/s0)/01");
  expect_import("hashstore --delete-logs", 1, "is a symbolic link");
  EXPECT_TRUE(exists(s0_.log_path(0)));
  mount();
  expect_live({});
}

TEST_F(ImportSafetyTest, FindsTablesInASecondTreeEvenIfItAloneWasMovedAside) {
  for (const std::string suffix : {"", ".aside-1"}) {
    SampleStore logs(satellite_ / "s0");
    fill(logs, 2, 1, 1000);
    const std::string tables = fmt::format("tables/{}{}/s0", kSatelliteBase58, suffix);
    output_of(fmt::format("rm -rf store; mkdir -p {0}; mv hashstore/*/s0/meta {0}", tables));
    expect_import("hashstore --delete-logs", 1, "--tables");
    expect_import("hashstore --tables tables --delete-logs", 0, "2 deleted");
    EXPECT_EQ(output_of("find hashstore tables -mindepth 1"), "");
    mount();
    expect_live({0, 1});
    unmount();
  }
}

TEST_F(ImportSafetyTest, KeepsLogsThatAnOutdatedTableDoesNotKnow) {
  fill(s0_, 1, 1, 1000);
  TableRecord later = live(5, 5);
  later.created_day += 2;
  s0_.append(sample_piece(5), later);
  expect_import("hashstore --delete-logs", 4, "newer than the table");
  EXPECT_EQ(logs_left(), "5\n");
  mount();
  expect_live({0, 5});
}

TEST_F(ImportSafetyTest, AnInterruptedCopyNoticesThatTheNodeHasRunSince) {
  fill(s0_, 4, 2, 1000);
  interrupt(3, LogDeletion::kNone);
  expect_no_mount();
  output_of("mkdir other");
  expect_import("other", 1, "has not finished");
  s0_.add(sample_piece(4), live(4, 0));
  s0_.write_table();
  expect_import("hashstore", 0, "In the store already   3 pieces");
  mount();
  expect_live({0, 1, 2, 3, 4});
}

TEST_F(ImportSafetyTest, OnlyAnImportThatDeletesNothingCanBeAbandoned) {
  fill(s0_, 4, 2, 1000);
  interrupt(3, LogDeletion::kNone);
  expect_import("--abandon", 0, "Abandoned");
  mount();
  std::filesystem::remove(live_path(0));
  unmount();

  interrupt(3, LogDeletion::kImported);
  EXPECT_EQ(logs_left(), "1\n");
  expect_import("--abandon", 1, "deletes logs");
  expect_no_mount();
  expect_import("hashstore --delete-logs", 0, "");
  mount();
  expect_live({0, 1, 2, 3});
}

TEST_F(ImportSafetyTest, LosesNothingToKills) {
  const auto pieces = fill(s0_, 1200, 20, 3000);
  output_of("piecefs init store");
  const Path aside = satellite_.string() + ".aside-1";
  std::mt19937_64 random(1);
  int kills = 0;
  for (uint64_t log = 0; log < 50; log += 5) {
    const pid_t child = start("exec piecefs import-hashstore store hashstore --delete-logs >out");
    const Path watched = SampleStore(aside / "s0").log_path(log);
    ASSERT_TRUE(eventually([&] { return !exists(satellite_) && !exists(watched); }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    if (!exists(store_ / ".piecefs/task")) break;
    ++kills;
    expect_no_mount();
  }
  EXPECT_GT(kills, 0);
  if (exists(store_ / ".piecefs/task")) expect_import("hashstore --delete-logs", 0, "");
  EXPECT_EQ(output_of("ls hashstore"), "");
  mount();
  expect_live(pieces, 3000);
}

TEST_F(ImportSafetyTest, ConvertsANearlyFullDisk) {
  REQUIRE_LOOP_DEVICES();
  mount_image("disk", "100M");
  output_of("mkdir disk/{store,hashstore}; ln -s disk/{store,hashstore} .; piecefs init store");
  const auto pieces = fill(s0_, 320, 10, 200'000);
  expect_import("hashstore", 1, "add --delete-logs");
  expect_no_mount();
  // The copy has used all the room above the store's reserve.
  expect_import("hashstore --delete-logs", 0, "32 deleted");
  mount();
  expect_live(pieces, 200'000);
}

TEST_F(ImportSafetyTest, DeletesALogOnlyOnceItsPiecesWouldSurviveAPowerCut) {
  REQUIRE_LOOP_DEVICES();
  mount_image("store", "64M");
  auto pieces = fill(s0_, 10, 10, 1000);
  // The table lacks the other two logs.
  for (uint64_t piece = 10; piece < 30; ++piece) {
    s0_.append(sample_piece(piece), live(piece, piece / 10));
    pieces.push_back(piece);
  }
  interrupt(25, LogDeletion::kImported, [&] {
    // EXT4_IOC_SHUTDOWN, which drops whatever has not been synced.
    uint32_t no_log_flush = 2;
    check(ioctl(File::open(store_, O_RDONLY).descriptor(), _IOR('X', 125, uint32_t), &no_log_flush),
          "cannot cut the power");
  });
  output_of("umount store; mount -o loop store.img store");
  EXPECT_EQ(logs_left(), "2\n");
  expect_import("hashstore --delete-logs", 0, "");
  mount();
  expect_live(pieces);
}

}  // namespace
}  // namespace piecefs
