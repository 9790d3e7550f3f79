// Filesystems that accept a call and do less than it asks.
#include <unistd.h>

#include "tests/faults/recovery_test.h"

namespace piecefs {
namespace {

class Filesystems : public Recovery {
 protected:
  void SetUp() override {
    Recovery::SetUp();
    REQUIRE_LOOP_DEVICES();
  }

  void mount_mergerfs() const {
    output_of("mkdir -p store; mergerfs -o minfreespace=1M $PWD/branch store");
  }

  void begin_on_mergerfs(const std::string& options) {
    mount_image("branch", "100M", kMakeExt4);
    mount_mergerfs();
    output_of("piecefs init store " + options);
    mount();
    output_of("mkdir mnt/blobs/ns");
  }

  void power_cycle_below_mergerfs() const {
    shut_down(scratch_ / "branch");
    output_of(R"sh(! mountpoint -q mnt && [[ -e mnt ]] || piecefs unmount mnt
                   umount store; until umount branch; do sleep 0.01; done; rmdir branch; mkdir branch
                   while [[ $(losetup --associated branch.img) ]]; do sleep 0.01; done
                   mount -o loop branch.img branch)sh");
    mount_mergerfs();
  }
};

TEST_F(Filesystems, PacksAreUsedOnlyWhereSmallHolesFreeSpace) {
  for (const auto& [mkfs, packs] : {std::pair(kMakeExt4, "true"),
                                    {kMakeXfs, "true"},
                                    {"mkfs.ext4 -q -b 4096 -O bigalloc -C 8192", "false"},
                                    {"mkfs.ext4 -q -b 4096 -O bigalloc -C 65536", "false"},
                                    {"mkfs.btrfs -q", "false"}}) {
    make_store({"image", mkfs});
    for (int mounts = 0; mounts < 2; ++mounts) {
      mount();
      EXPECT_EQ(status("/packs"), packs) << mkfs;
      unmount();
    }
    remove_store();
  }
}

TEST_F(Filesystems, AnFsyncReachesTheDiskBelowMergerfs) {
  begin_on_mergerfs("--no-packs");
  write_file(pieces_ / "earlier", first_);
  std::filesystem::rename(pieces_ / "earlier", pieces_ / "renamed");
  write_synced(pieces_ / "synced", second_);
  kill_daemon();
  power_cycle_below_mergerfs();
  mount();
  EXPECT_TRUE(read_file(pieces_ / "renamed") == first_);
  EXPECT_TRUE(read_file(pieces_ / "synced") == second_);
}

TEST_F(Filesystems, AnEjectReachesTheDiskBelowMergerfs) {
  begin_on_mergerfs("");
  ASSERT_EQ(status("/packs"), "true");
  write_file(pieces_ / "a", first_);
  unmount();
  output_of("piecefs eject store");
  power_cycle_below_mergerfs();
  EXPECT_TRUE(read_file(store_ / "blobs/ns/a") == first_);
}

class HiddenDevice : public Filesystems, public testing::WithParamInterface<Disks> {};

TEST_P(HiddenDevice, ItsLossStopsTheMount) {
  mount_on(GetParam());
  write_synced(mount_ / "cached", "node");
  remount();
  ASSERT_EQ(read_file(mount_ / "cached"), "node");
  output_of(R"sh(sync -f store; device=$(findmnt -no SOURCE --mountpoint "$PWD/store")
                 truncate -s 0 store.img; losetup --set-capacity "$device")sh");
  EXPECT_TRUE(eventually([&] { return error_of([&] { read_file(mount_ / "cached"); }).code(); }));
  EXPECT_THAT(read_file(scratch_ / "daemon.log"), HasSubstr("has failed"));
}

INSTANTIATE_TEST_SUITE_P(
    , HiddenDevice,
    testing::Values(Disks{"btrfs", "mkfs.btrfs -q"},
                    Disks{"ext4_with_data_journal",
                          R"(sh -c 'mkfs.ext4 -q -b 4096 $0 && tune2fs -o journal_data $0')"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace piecefs
