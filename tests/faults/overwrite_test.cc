// A power cut parts an overwrite from its checksums, in either direction.
#include "tests/faults/fault_test.h"

namespace piecefs {
namespace {

class CutOverwrite : public FaultTest {
 protected:
  void SetUp() override {
    FaultTest::SetUp();
    REQUIRE_LOOP_DEVICES();
  }

  File open_synced_piece(const Disks& disks, const std::string& content) {
    make_store(disks);
    mount();
    std::filesystem::create_directory(blobs_ / "ns");
    write_synced(piece_, content);
    remount();
    return File::open(piece_, O_WRONLY);
  }

  // With or without the overwrite of its first byte.
  void expect_readable(const std::string& content) const {
    EXPECT_TRUE(read_file(piece_).substr(1) == content.substr(1));
    EXPECT_THAT(output_of("piecefs verify store"), HasSubstr("No damage"));
  }

  const Path piece_ = blobs_ / "ns/piece";
};

TEST_F(CutOverwrite, NewBytesOutlastTheirSums) {
  const std::string content = sample_content(1, 5 * kMiB);
  File file = open_synced_piece(kXfs, content);
  file.write_at(0, "x");
  // As the kernel's own writeback, this commits no log.
  sync_file_range(File::open(inside_ / "loose/0/ns/piece", O_RDONLY).descriptor(), 0, 0,
                  SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
  cut_power();
  kill_daemon();
  file = File();
  restore_power();
  mount();
  expect_readable(content);
}

TEST_F(CutOverwrite, NewSumsOutlastTheirBytes) {
  const std::string content = sample_content(1, 5 * kMiB);
  open_synced_piece(kXfs, content).write_at(0, "x");
  write_back_the_journal();
  power_cycle();
  expect_readable(content);
}

TEST_F(CutOverwrite, SoTheyDoInAFileThatIsThenRenamed) {
  const std::string content = sample_content(1, 5 * kMiB);
  open_synced_piece(kXfs, content).write_at(0, "x");
  rename(piece_, blobs_ / "ns/other");
  rename(blobs_ / "ns/other", piece_);
  commit_filesystem_log();
  write_back_the_journal();
  power_cycle();
  expect_readable(content);
}

TEST_F(CutOverwrite, SoTheyDoInAFileThatIsRenamedIn) {
  const std::string content = sample_content(1, 5 * kMiB);
  open_synced_piece(kXfs, "old");
  write_synced(mount_ / "ordinary", content);
  File::open(mount_ / "ordinary", O_WRONLY).write_at(0, "x");
  rename(mount_ / "ordinary", piece_);
  commit_filesystem_log();
  write_back_the_journal();
  power_cycle();
  expect_readable(content);
}

TEST_F(CutOverwrite, SoTheyDoInAFileThatIsRenamedInAndOn) {
  const std::string content = sample_content(1, 5 * kMiB);
  open_synced_piece(kXfs, "old");
  write_synced(mount_ / "ordinary", content);
  File::open(mount_ / "ordinary", O_WRONLY).write_at(0, "x");
  rename(mount_ / "ordinary", blobs_ / "ns/other");
  rename(blobs_ / "ns/other", piece_);
  commit_filesystem_log();
  write_back_the_journal();
  power_cycle();
  expect_readable(content);
}

TEST_F(CutOverwrite, KnownDamageOutlastsARenameThatTheJournalLost) {
  open_synced_piece(kExt4, sample_content(1, 5 * kMiB));
  flip_bit("loose/0/ns/piece", 5);
  File::open(inside_ / "loose/0/ns/piece", O_RDONLY).sync();
  EXPECT_NE(run("cat mnt/blobs/ns/piece >/dev/null").status, 0);
  rename(piece_, blobs_ / "ns/other");
  power_cycle();
  ASSERT_TRUE(eventually([&] { return status("/unsummed_pieces") == "0"; }));
  EXPECT_THAT(run("cat mnt/blobs/ns/other >/dev/null").output, HasSubstr("Input/output error"));
}

TEST_F(CutOverwrite, SoTheyDoInAPieceThatRecoveryBringsBack) {
  const std::string content = sample_content(1, 5 * kMiB);
  open_synced_piece(kXfs, content).write_at(0, "x");
  File emptied = File::open(piece_, O_WRONLY | O_TRUNC);
  close_a_copy(emptied);
  File::open(inside_ / "packs/00000000", O_RDONLY).sync();
  write_back_the_journal();
  cut_power();
  kill_daemon();
  emptied = File();
  restore_power();
  mount();
  expect_readable(content);
}

TEST_F(CutOverwrite, NewSumsOutlastTheBytesOfAPackedPiecesCopy) {
  const std::string content = sample_content(1, 9000);
  open_synced_piece(kXfs, content).write_at(0, "x");
  write_back_the_journal();
  power_cycle();
  expect_readable(content);
}

}  // namespace
}  // namespace piecefs
