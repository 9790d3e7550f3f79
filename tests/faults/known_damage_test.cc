// Damage stays in the status until it is mended.
#include "tests/faults/recovery_test.h"

namespace piecefs {
namespace {

class RememberedDamage : public Recovery {
 protected:
  void SetUp() override {
    Recovery::SetUp();
    if (IsSkipped()) return;
    mount_on({"directory"});
    write_file(pieces_ / "damaged", first_);
    write_file(pieces_ / "sound", second_);
    unmount();
    at_ = read_file(inside_ / kFirstPack).find(first_.substr(0, 64));
    flip_bit(kFirstPack, at_);
  }

  void meet_it() {
    mount();
    EXPECT_EQ(error_of([&] { read_file(pieces_ / "damaged"); }).code(), EIO);
  }

  void expect_it_known() const {
    EXPECT_THAT(status("/attention"), HasSubstr("blobs/ns/damaged"));
    EXPECT_NE(status("/problems"), "0");
  }

  uint64_t at_ = 0;
};

TEST_F(RememberedDamage, OutlastsAKillAVerifyAndARebuildButNotItsPiece) {
  meet_it();
  kill_daemon();
  mount();
  expect_it_known();
  EXPECT_EQ(run("piecefs verify store").status, 4);
  unmount();
  output_of("piecefs rebuild store");
  mount();
  expect_it_known();
  write_file(pieces_ / "damaged", first_);
  EXPECT_EQ(status("/attention"), "[]");
  remount();
  EXPECT_EQ(status("/attention"), "[]");
  EXPECT_EQ(status("/problems"), "0");
}

TEST_F(RememberedDamage, IncludesWhatVerifyFoundWhileUnmounted) {
  EXPECT_EQ(run("piecefs verify store").status, 4);
  mount();
  expect_it_known();
}

TEST_F(RememberedDamage, GoesWhenVerifyNoLongerFindsIt) {
  meet_it();
  unmount();
  flip_bit(kFirstPack, at_);
  mount();
  expect_it_known();
  output_of("piecefs verify store");
  EXPECT_EQ(status("/attention"), "[]");
}

TEST_F(RememberedDamage, ADamagedListIsDamage) {
  meet_it();
  unmount();
  flip_bit("damage", 12);
  mount();
  EXPECT_THAT(status("/attention"), HasSubstr("the list of known damage is lost"));
}

TEST_F(RememberedDamage, IncludesWhyAMountStopped) {
  mount();
  const std::string index = read_file(inside_ / "index/data.mdb");
  std::filesystem::resize_file(inside_ / "index/data.mdb", 8 * kKiB);
  EXPECT_THAT(run("ls mnt/blobs/ns").output, HasSubstr("Input/output error"));
  kill_daemon();
  write_file(inside_ / "index/data.mdb", index);
  mount();
  EXPECT_THAT(status("/attention"), HasSubstr("an earlier mount stopped: the index is damaged"));
}

TEST_F(Recovery, AFileThatIsCutShortGetsNoNewVersion) {
  mount_on({.name = "loose", .packs = false});
  write_file(pieces_ / "a", first_);
  remount();
  std::filesystem::resize_file(inside_ / "loose/0/ns/a", 10);
  for (const char* change :
       {"mv blobs/ns/a blobs/ns/b", "mv blobs/ns/a out", "echo >>blobs/ns/a"}) {
    EXPECT_THAT(run(fmt::format("cd mnt; {}", change)).output, HasSubstr("Input/output error"));
  }
  EXPECT_THAT(status("/attention"), HasSubstr("blobs/ns/a"));
}

TEST_F(Recovery, KnownDamageFollowsARename) {
  mount_on({"directory"});
  const std::string name = storj_path(numbered_id(1));
  std::filesystem::create_directories((pieces_ / name).parent_path());
  write_file(pieces_ / name, "no header");
  unmount();
  EXPECT_EQ(run("piecefs verify store").status, 4);
  mount();
  std::filesystem::rename(pieces_ / name, pieces_ / "renamed");
  EXPECT_THAT(status("/attention"), HasSubstr("blobs/ns/renamed"));
}

}  // namespace
}  // namespace piecefs
