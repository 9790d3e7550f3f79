// What statfs says, when uploads are refused, and that deleted pieces leave the disk.
#include <unistd.h>

#include "tests/support/mount_test.h"
#include "util/text.h"

namespace piecefs {
namespace {

namespace fs = std::filesystem;

class DiskSpace : public MountTest {
 protected:
  void store_on_own_disk(const std::string& size, const std::string& mkfs) {
    mount_image("disk", size, mkfs);
    output_of("piecefs init disk/store; ln -s disk/store store");
  }

  // Returns the bytes that were stored before ENOSPC.
  uint64_t fill(uint64_t piece_bytes) {
    fs::create_directory(blobs_ / "ns");
    const std::string content = sample_content(1, piece_bytes);
    for (uint64_t count = 0;; ++count) {
      const Path path = blobs_ / "ns" / std::to_string(count);
      const Error error = error_of([&] { write_file(path, content); });
      if (error.code() == 0) continue;
      EXPECT_EQ(error.code(), ENOSPC) << error.what();
      fs::remove(path);
      return count * piece_bytes;
    }
  }

  void expect_expiry_to_free_the_disk(const std::string& mkfs) {
    store_on_own_disk("320M", mkfs);
    mount("--retention 500ms");
    fs::create_directory(blobs_ / "ns");
    uint64_t garbage_bytes = 0;
    for (int i = 0; i < 60; ++i) {
      const size_t size = i < 2 ? 5 * kMiB : 200'000 + i;
      write_file(blobs_ / "ns" / std::to_string(i), sample_content(i, size));
      if (i % 2 == 1) garbage_bytes += size;
    }
    output_of("sync mnt/blobs");
    const uint64_t before = fs::space(scratch_ / "disk").available;
    sweep_keeping("ns", "$(seq 0 2 58)");
    EXPECT_TRUE(eventually([&] {
      return status("/sweeps/0/state") == "expired" && status("/freeing_pieces") == "0" &&
             fs::space(scratch_ / "disk").available >= before + garbage_bytes * 99 / 100;
    }));
    EXPECT_EQ(status("/sweeps/0/deleted/bytes"), std::to_string(garbage_bytes));
    EXPECT_TRUE(fs::is_empty(mount_ / ".trash"));
    for (int i = 2; i < 60; i += 2) {
      EXPECT_TRUE(read_file(blobs_ / "ns" / std::to_string(i)) == sample_content(i, 200'000 + i));
    }
  }
};

TEST_F(DiskSpace, TheTrashEmptiesByItselfOnExt4) {
  REQUIRE_LOOP_DEVICES();
  expect_expiry_to_free_the_disk("mkfs.ext4 -q -m 0");
}

TEST_F(DiskSpace, TheTrashEmptiesByItselfOnXfs) {
  REQUIRE_LOOP_DEVICES();
  expect_expiry_to_free_the_disk("mkfs.xfs -q");
}

TEST_F(DiskSpace, TheTrashEmptiesByItselfOnBtrfsWhichGetsNoPacks) {
  REQUIRE_LOOP_DEVICES();
  expect_expiry_to_free_the_disk("mkfs.btrfs -q");
  EXPECT_EQ(status("/packs"), "false");
}

TEST_F(DiskSpace, StatfsPromisesWhatUploadsThenGet) {
  REQUIRE_LOOP_DEVICES();
  store_on_own_disk("64M", "mkfs.ext4 -q -m 0");
  mount();
  const auto promised = static_cast<double>(fs::space(mount_).available);
  EXPECT_NEAR(static_cast<double>(fill(kMiB)), promised, 1.5 * kMiB);
  EXPECT_LT(fs::space(mount_).available, kMiB);
  write_file(mount_ / "database", "ordinary files still fit");
}

TEST_F(DiskSpace, TheCapacityCountsTheTrashUntilItIsDeleted) {
  mount("--capacity 10MiB");
  EXPECT_EQ(fs::space(mount_).capacity, 10 * kMiB);
  EXPECT_EQ(fill(kMiB), 10 * kMiB);
  sweep_keeping("ns", "0 1 2 3 4 5 6");
  remount("--capacity 10MiB");
  EXPECT_EQ(fs::space(mount_).available, 0);
  EXPECT_NE(run("echo x > mnt/temporary; mv mnt/temporary mnt/blobs/ns/").status, 0);
  output_of("touch mnt/.control/purge-1");
  EXPECT_EQ(fs::space(mount_).available, 3 * kMiB);
  EXPECT_NE(run("head -c 4M /dev/zero > mnt/blobs/ns/large").status, 0);
}

}  // namespace
}  // namespace piecefs
