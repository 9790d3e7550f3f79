// Verify and rebuild on a store whose adoption is under way.
#include "fs/store/engine/engine.h"
#include "tests/repair/repair_test.h"

namespace piecefs {
namespace {

class Adopted : public RepairTest {
 protected:
  // Pieces 0 to 199 are live, and 200 is in the trash. Nothing is indexed yet.
  void adopt(const std::string& damaged = "") {
    const auto plant = [](const Path& path, const std::string& content) {
      std::filesystem::create_directories(path.parent_path());
      write_file(path, content);
    };
    for (int i = 0; i < 200; ++i) plant(store_ / "blobs" / storj_name(i), storj_file(i, 100));
    if (!damaged.empty()) plant(store_ / "blobs" / damaged, "too short");
    plant(store_ / "trash" / kSatellite / format_day(system_clock().now()) /
              storj_path(numbered_id(200)),
          storj_file(200, 100));
    plant(store_ / "blobs/no-piece", "ordinary");
    std::filesystem::create_symlink("../no-piece", store_ / "blobs" / kSatellite / "link");
    before_ = digest_of(store_ / "blobs");
    output_of("piecefs init store --adopt");
  }

  FileContents before_;
};

TEST_F(Adopted, UnindexedPiecesAreCheckedAndAreNoLeak) {
  adopt(storj_name(7));
  const auto expect_one_problem = [&](const std::string& counts) {
    const std::string output = damage_found();
    EXPECT_THAT(output, HasSubstr(storj_name(7) + ": it has 9 bytes"));
    EXPECT_THAT(output, HasSubstr("Problems: 1."));
    EXPECT_THAT(output, HasSubstr(counts));
  };
  expect_one_problem("201 adopted pieces");
  Engine(store_, Settings::for_task("test"), system_clock()).directory_tree.index_trash();
  expect_one_problem("200 adopted pieces");
  mount();
  expect_one_problem("");
  ASSERT_TRUE(eventually([&] { return status("/adopting") == "false"; }));
  expect_one_problem("200 live and 1 trashed");
  write_file(root_ / "loose/1000000" / kSatellite / "stray", "1");
  EXPECT_THAT(damage_found(), HasSubstr("stray: no piece owns this file"));
}

TEST_F(Adopted, ARebuildTakesInWhatWasNotIndexed) {
  adopt();
  output_of("rm store/.piecefs/index/data.mdb; piecefs rebuild store");
  mount();
  EXPECT_EQ(status("/adopting"), "false");
  EXPECT_EQ(read_file(blobs_ / storj_name(200)), storj_file(200, 100));
  std::filesystem::remove(blobs_ / storj_name(200));
  EXPECT_EQ(digest_of(blobs_), before_);
  expect_no_damage();
}

}  // namespace
}  // namespace piecefs
