// Disks that fill up or go away, and an index that is damaged.
#include <sys/statvfs.h>
#include <unistd.h>

#include "fs/store/base/health.h"
#include "fs/store/index/database.h"
#include "tests/faults/fault_test.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

class DiskTest : public FaultTest {
 protected:
  void mount_with_pieces(const Disks& disks, int count, size_t size) {
    make_store(disks);
    mount();
    std::filesystem::create_directory(pieces_);
    write_synced(verification_, "node");
    const std::string content = sample_content(1, size);
    for (int i = 0; i < count; ++i) write_file(pieces_ / std::to_string(i), content);
    remount();
  }

  int verification_error() const {
    return error_of([&] { read_file(verification_); }).code();
  }

  void expect_eio_everywhere() const {
    for (const Path& path : {verification_, pieces_ / "0", pieces_ / "absent", mount_ / "absent"}) {
      EXPECT_EQ(error_of([&] { read_file(path); }).code(), EIO) << path;
    }
    for (const Path& path : {mount_, blobs_, pieces_, mount_ / ".trash"}) {
      EXPECT_EQ(error_of([&] { File::open(path, O_RDONLY).list(); }).code(), EIO) << path;
    }
    EXPECT_EQ(error_of([&] { write_file(pieces_ / "new", "?"); }).code(), EIO);
    EXPECT_THAT(read_file(scratch_ / "daemon.log"), HasSubstr("the store has stopped"));
  }

  const Path pieces_ = blobs_ / "ns";
  const Path verification_ = mount_ / "storage-dir-verification";
};

class OnImages : public DiskTest, public testing::WithParamInterface<Disks> {
 protected:
  void SetUp() override {
    DiskTest::SetUp();
    REQUIRE_LOOP_DEVICES();
  }

  // The index's, if it has one of its own.
  const std::string disk_ = GetParam().separate_index ? "index" : "store";
};

// Topic 7910 of Storj's forum.
class LostDisk : public OnImages {
 protected:
  // With nothing but reads that the caches can answer.
  void expect_the_mount_to_stop() const {
    EXPECT_TRUE(eventually([&] { return verification_error() != 0; }));
    expect_eio_everywhere();
  }
};

TEST_P(LostDisk, AFilesystemThatShutsDownStopsTheMount) {
  mount_with_pieces(GetParam(), 3, 100);
  ASSERT_EQ(verification_error(), 0);
  shut_down(scratch_ / disk_);
  expect_the_mount_to_stop();
  kill_daemon();
  restore_power();
  mount();
  EXPECT_THAT(files_below(pieces_), ElementsAre("0", "1", "2"));
}

TEST_P(LostDisk, ADeviceThatVanishesUnnoticedStopsTheMount) {
  mount_with_pieces(GetParam(), 3, 100);
  ASSERT_EQ(verification_error(), 0);
  output_of(fmt::format(R"sh(sync -f {0}; device=$(findmnt -no SOURCE --mountpoint "$PWD/{0}")
                             truncate -s 0 {0}.img; losetup --set-capacity "$device")sh",
                        disk_));
  expect_the_mount_to_stop();
}

TEST_P(LostDisk, ASyncThatFailedIsNeverAcknowledged) {
  mount_with_pieces(GetParam(), 1, 100);
  write_file(pieces_ / "new", "content");
  const File piece = File::open(pieces_ / "new", O_RDONLY);
  shut_down(scratch_ / disk_);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_EQ(error_of([&] { piece.sync(); }).code(), EIO);
  }
  expect_eio_everywhere();
}

INSTANTIATE_TEST_SUITE_P(, LostDisk,
                         testing::Values(kExt4, kXfs, kExt4WithIndexDisk, kXfsWithIndexDisk),
                         testing::PrintToStringParamName());

class FullDisk : public OnImages {
 protected:
  static constexpr int kPieces = 60;
  static constexpr size_t kPieceBytes = 500 * kKiB;

  uint64_t free_bytes() const {
    struct statvfs disk{};
    syncfs(File::open(store_, O_RDONLY).descriptor());
    check(statvfs(store_.c_str(), &disk), "statvfs");
    return disk.f_bfree * disk.f_frsize;
  }

  // As another program would, which also takes whatever room appears later.
  void fill_to_the_last_block() const {
    const File filler = File::open(scratch_ / disk_ / "filler", O_WRONLY | O_CREAT);
    for (int pass = 0; pass < 2; ++pass) {
      for (off_t step = 256 * kMiB; step >= 4096;) {
        if (fallocate(filler.descriptor(), 0, filler.size(), step) < 0) step /= 2;
      }
      syncfs(filler.descriptor());
    }
    const auto write_more = [&] {
      for (int i = 0; i < 1000; ++i) filler.write_at(filler.size(), std::string(4096, '?'));
    };
    ASSERT_EQ(error_of(write_more).code(), ENOSPC);
    EXPECT_EQ(error_of([&] { write_file(pieces_ / "new", "?"); }).code(), ENOSPC);
  }

  // Every other one, so that each needs a hole of its own.
  void sweep_half() const {
    sweep_keeping("ns", fmt::format("$(seq 0 2 {})", kPieces - 1));
    EXPECT_EQ(files_below(pieces_).size(), kPieces / 2);
  }

  void expect_freed_since(uint64_t free_before) const {
    ASSERT_TRUE(eventually([&] {
      return status("/sweeps/0/state") == "expired" && status("/freeing_pieces") == "0";
    }));
    const double reported = std::stod(status("/sweeps/0/deleted/bytes"));
    EXPECT_EQ(reported, kPieces / 2 * kPieceBytes);
    // XFS frees a deleted file's blocks in the background.
    EXPECT_TRUE(eventually([&] { return free_bytes() > free_before + reported * 0.95; }));
    EXPECT_LT(free_bytes(), free_before + reported * 1.3);
    EXPECT_TRUE(read_file(pieces_ / "0") == sample_content(1, kPieceBytes));
  }
};

TEST_P(FullDisk, RefusesUploadsAndStillSweepsAndPurges) {
  mount_with_pieces(GetParam(), kPieces, kPieceBytes);
  fill_to_the_last_block();
  sweep_half();
  fill_to_the_last_block();
  remount();
  fill_to_the_last_block();
  const uint64_t free_before = free_bytes();
  output_of("touch mnt/.control/purge-1");
  expect_freed_since(free_before);
  if (!GetParam().separate_index) write_file(pieces_ / "new", "there is room again");
}

TEST_P(FullDisk, AMountThatCannotTryHolesDoesSoOnceThereIsRoom) {
  mount_with_pieces(GetParam(), 1, kPieceBytes);
  output_of("rm store/.piecefs/sample");
  fill_to_the_last_block();
  remount();
  std::filesystem::remove(scratch_ / disk_ / "filler");
  EXPECT_TRUE(
      eventually([&] { return status("/packs") == (GetParam().packs ? "true" : "false"); }));
}

TEST_P(FullDisk, StillMountsAfterAKillAndExpires) {
  mount_with_pieces(GetParam(), kPieces, kPieceBytes);
  fill_to_the_last_block();
  sweep_half();
  kill_daemon();
  const uint64_t free_before = free_bytes();
  mount("", "faketime '8 days'");
  expect_freed_since(free_before);
}

INSTANTIATE_TEST_SUITE_P(
    , FullDisk,
    testing::Values(kExt4, kXfs, kExt4WithIndexDisk,
                    Disks{.name = "ext4_loose", .mkfs = kMakeExt4, .packs = false}),
    testing::PrintToStringParamName());

TEST_F(DiskTest, UploadsThatFillTheDiskAreWholeOrRefused) {
  REQUIRE_LOOP_DEVICES();
  mount_with_pieces({"small", kMakeExt4, "48M"}, 0, 0);
  const std::string content = sample_content(1, 100 * kKiB);
  int stored = 0;
  const Error error = error_of([&] {
    for (; stored < 1000; ++stored) write_file(pieces_ / std::to_string(stored), content);
  });
  EXPECT_EQ(error.code(), ENOSPC) << error.what();
  EXPECT_GT(stored, 100);
  remount();
  for (int i = 0; i < stored; ++i) EXPECT_TRUE(read_file(pieces_ / std::to_string(i)) == content);
}

class DamagedIndex : public DiskTest {
 protected:
  const Path database_ = inside_ / "index/data.mdb";
};

TEST_F(DamagedIndex, CutShortUnderAMountStopsIt) {
  mount_with_pieces({"directory"}, 500, 10);
  std::filesystem::resize_file(database_, 8 * kKiB);
  // A download of so recent a piece needs nothing of the file.
  EXPECT_THAT(run("ls mnt/blobs/ns").output, HasSubstr("Input/output error"));
  expect_eio_everywhere();
}

// As a sweep reads the ledger: outside any call of LMDB.
TEST_F(DamagedIndex, AValueThatFailsWhileItIsReadStopsTheStore) {
  const Health health;
  Database database(File::open(scratch_, O_RDONLY));
  database.commit(batch_of({{"key", std::string(kMiB, 'x')}}));
  Database::Reader reader(database);
  const std::string_view value = reader.get("key").value_or("");
  ASSERT_EQ(value.size(), kMiB);
  ASSERT_FALSE(health.stopped());
  std::filesystem::resize_file(scratch_ / "data.mdb", 8 * kKiB);
  EXPECT_EQ(value.find('x'), std::string_view::npos);
  EXPECT_EQ(error_of([&] { health.check(); }).code(), EIO);
}

TEST_F(DamagedIndex, CutShortAfterAKillIsRefused) {
  mount_with_pieces({"directory"}, 500, 10);
  write_file(pieces_ / "in the journal", "?");
  kill_daemon();
  std::filesystem::resize_file(database_, 8 * kKiB);
  const Outcome outcome = run("piecefs mount store mnt");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("piecefs rebuild"));
}

TEST_F(DamagedIndex, ARuinedPageNeverKillsTheDaemonOrHidesAPiece) {
  constexpr size_t kPageBytes = 4 * kKiB;
  mount_with_pieces({"directory"}, 150, 10);
  unmount();
  output_of("cp -a store sound");
  const uint64_t pages = file_size(database_) / kPageBytes;
  int noticed = 0;
  for (uint64_t page = 2; page < pages; ++page) {
    SCOPED_TRACE(page);
    output_of("rm -r store; cp -a sound store");
    const std::string junk =
        page % 2 == 0 ? sample_content(page, kPageBytes) : std::string(kPageBytes, '\0');
    File::open(database_, O_WRONLY).write_at(page * kPageBytes, junk);
    // A store that stops just as it is mounted gives EIO.
    if (const Outcome outcome = run("piecefs mount store mnt"); outcome.status != 0) {
      EXPECT_THAT(outcome.output,
                  testing::ContainsRegex("piecefs rebuild|mnt/.status: Input/output error"));
      run("piecefs unmount mnt");
      ++noticed;
      continue;
    }
    size_t listed = 0;
    const Error error = error_of([&] { listed = File::open(pieces_, O_RDONLY).list().size(); });
    EXPECT_TRUE(error.code() == EIO || listed == 150) << error.what() << ", listed " << listed;
    noticed += error.code() == EIO ? 1 : 0;
    run("piecefs unmount mnt");
  }
  EXPECT_GT(noticed, 1);
}

}  // namespace
}  // namespace piecefs
