// Crashes at the moments that random ones seldom hit, and damage that a mount has to live with.
#include "tests/faults/recovery_test.h"
#include "fs/store/engine/engine.h"

namespace piecefs {
namespace {

TEST_F(Recovery, AFileRenamedInAndOnSurvivesAPowerCut) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  rename_in("a", first_);
  std::filesystem::rename(pieces_ / "a", pieces_ / "b");
  commit_filesystem_log();
  power_cycle();
  const Names names = files_below(pieces_);
  ASSERT_EQ(names.size(), 1);
  EXPECT_TRUE(read_file(pieces_ / *names.begin()) == first_);
}

TEST_F(Recovery, AFileRenamedInIsNotFreedInItsPredecessorsPlace) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  rename_in("a", first_);
  std::filesystem::remove(pieces_ / "a");
  ASSERT_TRUE(eventually([&] { return status("/freeing_pieces") == "0"; }));
  rename_in("a", second_);
  commit_filesystem_log();
  power_cycle();
  EXPECT_TRUE(read_file(pieces_ / "a") == second_);
}

TEST_F(Recovery, AppendsDoNotCostWhatWasSyncedBefore) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  write_synced(pieces_ / "a", first_);
  append_to(pieces_ / "a", "one");
  append_to(pieces_ / "a", "two");
  write_back_the_journal();
  power_cycle();
  EXPECT_TRUE(read_file(pieces_ / "a").starts_with(first_));
}

TEST_F(Recovery, ATruncationDoesNotCostWhatItLeaves) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  write_synced(pieces_ / "a", first_);
  std::filesystem::resize_file(pieces_ / "a", 8 * kKiB);
  write_back_the_journal();
  power_cycle();
  EXPECT_TRUE(read_file(pieces_ / "a").starts_with(first_.substr(0, 8 * kKiB)));
}

TEST_F(Recovery, APieceThatGrewInPlaceAndWasRenamedStaysReadable) {
  REQUIRE_LOOP_DEVICES();
  mount_on({.name = "loose", .mkfs = kMakeXfs, .packs = false});
  write_synced(pieces_ / "a", first_);
  append_to(pieces_ / "a", second_);
  std::filesystem::rename(pieces_ / "a", pieces_ / "b");
  write_back_the_journal();
  power_cycle();
  const Names names = files_below(pieces_);
  ASSERT_EQ(names.size(), 1);
  EXPECT_TRUE(read_file(pieces_ / *names.begin()).starts_with(first_));
}

TEST_F(Recovery, AnAppendToAFileThatWasJustAdoptedSurvivesAPowerCut) {
  REQUIRE_LOOP_DEVICES();
  make_store({.name = "adopted", .mkfs = kMakeExt4, .adopted = true}, [&] {
    std::filesystem::create_directories(store_ / "blobs/ns");
    write_file(store_ / "blobs/ns/a", first_);
  });
  mount_until_the_cut();
  append_to(pieces_ / "a", second_);
  commit_filesystem_log();
  power_cycle();
  EXPECT_TRUE(read_file(pieces_ / "a").starts_with(first_));
}

TEST_F(Recovery, ARenamedPieceOutlastsTheFilesThatTookItsOldName) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kXfs);
  write_synced(pieces_ / "a", first_);
  for (const char* name : {"temp/1", "temp/2"}) write_synced(mount_ / name, name);
  std::filesystem::rename(pieces_ / "a", pieces_ / "b");
  for (const char* name : {"temp/1", "temp/2"})
    std::filesystem::rename(mount_ / name, pieces_ / "a");
  commit_filesystem_log();
  power_cycle();
  EXPECT_EQ(read_file(pieces_ / "a"), "temp/2");
  if (exists(pieces_ / "b")) {
    EXPECT_TRUE(read_file(pieces_ / "b") == first_);
  } else {
    EXPECT_EQ(trashed().count(first_), 1);
    EXPECT_EQ(status("/sweeps/0/state"), "held");
  }
}

TEST_F(Recovery, ATornFileThatWasRenamedDisplacesNothing) {
  mount_on({.name = "loose", .packs = false});
  write_file(pieces_ / "a", first_);
  remount();
  write_file(pieces_ / "new", second_);
  std::filesystem::rename(pieces_ / "new", pieces_ / "a");
  kill_daemon();
  std::filesystem::resize_file(inside_ / "loose/1/ns/a", 100);
  mount();
  EXPECT_THAT(files_below(pieces_), ElementsAre("a"));
  EXPECT_TRUE(read_file(pieces_ / "a") == first_);
  EXPECT_THAT(trashed(), ElementsAre(second_.substr(0, 100)));
}

TEST_F(Recovery, APackedPieceThatMovedOutHasOneNameAfterAPowerCut) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  write_synced(pieces_ / "a", first_);
  std::filesystem::rename(pieces_ / "a", mount_ / "out");
  power_cycle();
  EXPECT_THAT(files_below(pieces_), IsEmpty());
  EXPECT_TRUE(read_file(mount_ / "out") == first_);
}

TEST_F(Recovery, AnUploadBecomesDurableByItself) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  const std::string turn = read_file(inside_ / "turn");
  write_file(pieces_ / "a", first_);
  ASSERT_TRUE(eventually([&] { return read_file(inside_ / "turn") != turn; }));
  power_cycle();
  EXPECT_TRUE(read_file(pieces_ / "a") == first_);
}

TEST_F(Recovery, ATornOverwriteLeavesItsPredecessor) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  write_synced(pieces_ / "a", first_);
  write_file(pieces_ / "a", second_);
  write_back_the_journal();
  power_cycle();
  const std::string found = read_file(pieces_ / "a");
  EXPECT_TRUE(found == first_ || found == second_);
}

TEST_F(Recovery, AFileThatMovedOutAndChangedDoesNotEndTheReplay) {
  mount_on({"directory"});
  rename_in("a", first_);
  ASSERT_TRUE(eventually([&] { return is_empty(inside_ / "notes"); }));
  std::filesystem::rename(pieces_ / "a", pieces_ / "b");
  std::filesystem::rename(pieces_ / "b", mount_ / "ordinary");
  append_to(mount_ / "ordinary", "more");
  write_file(pieces_ / "later", second_);
  kill_daemon();
  mount();
  EXPECT_THAT(files_below(pieces_), ElementsAre("later"));
}

TEST_F(Recovery, ADamagedPieceGivesEioAndCostsNoOther) {
  mount_on({"directory"});
  write_synced(pieces_ / "damaged", first_);
  write_synced(pieces_ / "later", second_);
  kill_daemon();
  flip_a_bit_of(first_);
  mount();
  EXPECT_EQ(error_of([&] { read_file(pieces_ / "damaged"); }).code(), EIO);
  EXPECT_TRUE(read_file(pieces_ / "later") == second_);
  EXPECT_THAT(read_file(mount_ / ".status/summary"), HasSubstr("blobs/ns/damaged"));
}

TEST_F(Recovery, AFilterThatWasAcknowledgedAsQueuedStillSweeps) {
  REQUIRE_LOOP_DEVICES();
  mount_on(kExt4);
  for (const char* name : {"kept", "garbage"}) write_file(pieces_ / name, name);
  unmount();
  {
    Engine store(store_, {}, system_clock());
    store.sweeper->stop();
    const std::string filter = filter_keeping("ns", {"kept"}, system_clock().now());
    EXPECT_EQ(store.sweeper->submit(loaded_filter(filter, "weekly"), {}).state,
              SweepState::kQueued);
    cut_power();
  }
  restore_power();
  mount();
  ASSERT_TRUE(eventually([&] { return status("/queued") == "[]"; }));
  EXPECT_THAT(files_below(pieces_), ElementsAre("kept"));
  EXPECT_THAT(files_below(trash_day("ns")), ElementsAre("garbage"));
}

TEST_F(Recovery, OneFileThatCannotBeReadOrDeletedStopsNothingElse) {
  REQUIRE_LOOP_DEVICES();
  mount_on({.name = "loose", .mkfs = kMakeExt4, .packs = false});
  for (const char* name : {"a", "missing", "stuck", "z", "kept"}) write_file(pieces_ / name, name);
  remount();
  output_of("cd store/.piecefs/loose/0/ns; chattr +i stuck; rm missing");
  EXPECT_EQ(error_of([&] { read_file(pieces_ / "missing"); }).code(), EIO);
  sweep_keeping("ns", "kept");
  output_of("touch mnt/.control/purge-1");
  EXPECT_TRUE(eventually([&] { return status("/freeing_pieces") == "1"; }));
  EXPECT_THAT(files_below(inside_ / "loose/0/ns"), ElementsAre("kept", "stuck"));
  EXPECT_GE(std::stoi(status("/problems")), 2);
  EXPECT_THAT(read_file(mount_ / ".status/summary"), HasSubstr("blobs/ns/stuck"));

  output_of("chattr -i store/.piecefs/loose/0/ns/stuck");
  EXPECT_TRUE(eventually([&] { return status("/freeing_pieces") == "0"; }));
  EXPECT_THAT(files_below(inside_ / "loose/0/ns"), ElementsAre("kept"));
}

TEST_F(Recovery, ADraftThatCannotBeDeletedDoesNotPreventTheMount) {
  REQUIRE_LOOP_DEVICES();
  mount_on({.name = "loose", .mkfs = kMakeExt4, .packs = false});
  write_file(pieces_ / "done", first_);
  {
    const File unfinished = File::open(pieces_ / "unfinished", O_WRONLY | O_CREAT);
    kill_daemon();
  }
  output_of("chattr +i store/.piecefs/loose/0/ns/unfinished");
  mount();
  EXPECT_THAT(files_below(pieces_), ElementsAre("done"));
  EXPECT_TRUE(eventually([&] { return status("/problems") != "0"; }));
  EXPECT_THAT(read_file(mount_ / ".status/summary"), HasSubstr("ns/unfinished"));
}

}  // namespace
}  // namespace piecefs
