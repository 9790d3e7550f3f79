#include "tests/recipes/recipe_test.h"

namespace piecefs {
namespace {

using Restic = RecipeTest;

TEST_F(Restic, LosesOnlyOldPacksThatNoIndexNames) {
  add_setting("export RESTIC_REPOSITORY=$MOUNT/blobs/backup RESTIC_PASSWORD=p");
  add_setting("export RESTIC_CACHE_DIR=$PWD/cache");
  const std::string collect = documented("A restic repository");
  const auto leave_pack = [&](uint64_t number) {
    const std::string hash = to_hex(numbered_id(number));
    std::string name = fmt::format("data/{}/{}", hash.substr(0, 2), hash);
    write_file(blobs_ / "backup" / name, "from a backup that has not written its index");
    return name;
  };
  mount_in_the_past();
  shell("mkdir in");
  write_file(scratch_ / "in/large", sample_content(1, 5'000'000));
  shell("restic init; restic backup in; echo small >in/small; restic backup in");
  const std::string interrupted = leave_pack(1);
  remount();
  leave_pack(2);
  Names live = files_below(blobs_ / "backup");
  live.erase(interrupted);

  EXPECT_EQ(try_shell("RESTIC_PASSWORD=wrong\n" + collect).status, 1);
  EXPECT_THAT(files_below(mount_ / ".trash"), IsEmpty());

  shell(collect);
  EXPECT_THAT(files_below(trash_day("backup")), ElementsAre(interrupted));
  purge_the_trash();
  EXPECT_EQ(files_below(blobs_ / "backup"), live);
  EXPECT_THAT(shell("restic check --read-data"), HasSubstr("no errors were found"));
  shell("restic restore latest --target out; diff -r in out/in");
}

}  // namespace
}  // namespace piecefs
