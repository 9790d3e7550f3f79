// The snapshot is a copy of the store's loop image, made while its filesystem is frozen.
#include <unistd.h>

#include "tests/recipes/recipe_test.h"

namespace piecefs {
namespace {

class SnapshotBackup : public RecipeTest {
 protected:
  void SetUp() override {
    REQUIRE_LOOP_DEVICES();
    RecipeTest::SetUp();
    if (IsSkipped()) return;
    mount_image("store", "400M");
    add_setting(R"sh(
      SNAPSHOT=snapshot BACKUP=backup
      take_snapshot() {
        mountpoint -q store
        fsfreeze --freeze store
        local status=0
        cp store.img snapshot.img || status=$?
        fsfreeze --unfreeze store
        ((status == 0))
        mkdir snapshot; mount -o loop,ro snapshot.img snapshot
      })sh");
    write_file(scratch_ / "packed", sample_content(1, 5'000));
    write_file(scratch_ / "loose", sample_content(2, 4'200'000));
  }

  // Leaves the backup mounted at copy/, and the live store at mnt/.
  void back_up_during_uploads(const std::string& init_options) {
    shell("piecefs init store " + init_options);
    mount();
    shell(R"sh(
      mkdir mnt/blobs/ns; cp packed loose mnt/blobs/ns; cp packed mnt/blobs/ns/garbage
      cp packed mnt/ordinary
      piecefs gc mnt/blobs/ns --margin 0s -- printf '%s\n' packed loose)sh");
    // The loose pieces share a name, and the others are limited, so that the disk does not fill.
    start_in_background(R"sh(
      trap 'touch stopped' EXIT
      for ((n = 1; n < 20000; n++)); do
        [[ ! -e stop ]] || break
        cp packed mnt/blobs/ns/$n; echo $n >>uploaded
        ((n % 20)) || { cp loose mnt/blobs/ns/.new; mv mnt/blobs/ns/{.new,replaced}; }
      done)sh");
    ASSERT_TRUE(eventually([&] { return run("grep -qx 30 uploaded").status == 0; }));

    shell("cp uploaded promised\n" + documented("A backup from a snapshot"));
    shell("touch stop");
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(scratch_ / "stopped"); }));

    shell("piecefs mount backup copy --read-only");
    expect_pieces("copy", "promised");
    expect_pieces("mnt", "uploaded");
    shell("piecefs verify store");
  }

  void expect_pieces(const std::string& mount_point, const std::string& list) const {
    shell(fmt::format(R"sh(
      for name in packed $(<{1}); do cmp packed {0}/blobs/ns/$name; done
      for name in loose replaced; do cmp loose {0}/blobs/ns/$name; done
      cmp packed {0}/ordinary)sh",
                      mount_point, list));
  }
};

TEST_F(SnapshotBackup, HasEveryEarlierUploadAndTheTrash) {
  ASSERT_NO_FATAL_FAILURE(back_up_during_uploads(""));
  shell("[[ ! -e copy/blobs/ns/garbage ]]; cmp packed copy/.trash/ns/*/garbage");
}

TEST_F(SnapshotBackup, GetsAnIndexOfItsOwnIfThatIsOnAnotherDisk) {
  mount_image("index", "100M");
  ASSERT_NO_FATAL_FAILURE(back_up_during_uploads("--index index"));

  // The garbage is back until the next sweep, which the live store does not feel.
  shell(R"sh(
    piecefs unmount copy; piecefs mount backup copy
    ls -A copy/blobs/ns | grep -vx garbage >keep
    piecefs gc copy/blobs/ns --margin 0s -- cat keep
    cmp packed copy/.trash/ns/*/garbage)sh");
  expect_pieces("copy", "promised");
  EXPECT_THAT(files_below(mount_ / ".status/sweeps"), ElementsAre("1"));
}

}  // namespace
}  // namespace piecefs
