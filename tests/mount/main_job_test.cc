// The whole cycle, with the filters that Storj's own code wrote.
#include <nlohmann/json.hpp>

#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

using MainJob = MountTest;

TEST_F(MainJob, TheReadmesCommandsWork) {
  const std::string output = output_of(R"sh(
    piecefs init store; piecefs mount store mnt
    for name in a b c; do echo $name > $name.jpg; done
    mkdir mnt/blobs/demo && cp a.jpg b.jpg c.jpg mnt/blobs/demo/
    printf 'a.jpg\nb.jpg\n' | piecefs filter build --namespace demo --margin 0s -o weekly.filter
    cp weekly.filter mnt/.control/
    echo "trash: $(find mnt/.trash -type f -printf '%f ')live: $(ls -m mnt/blobs/demo)"
    touch mnt/.control/restore
    echo "back: $(cat mnt/blobs/demo/c.jpg), left: $(find mnt/.trash -mindepth 1 | wc -l)"
    piecefs unmount mnt)sh");
  EXPECT_THAT(output, HasSubstr("trash: c.jpg live: a.jpg, b.jpg\n"));
  EXPECT_THAT(output, HasSubstr("back: c, left: 0\n"));
}

class StorjFilter : public MountTest {
 protected:
  static constexpr uint64_t kPieces = 2000;

  static std::string content(uint64_t number) { return sample_content(number, 512 + number * 3); }

  void upload_before_the_cutoff() {
    mount("", "faketime '2026-11-20 12:00:00'");
    for (uint64_t number = 0; number < kPieces; ++number) {
      const Path path = satellite_ / storj_path(numbered_id(number));
      std::filesystem::create_directories(path.parent_path());
      write_file(path, content(number));
    }
    remount();
  }

  void expect_exactly(const Path& directory, const std::set<uint64_t>& numbers) {
    Names names;
    for (const uint64_t number : numbers) {
      const std::string name = storj_path(numbered_id(number));
      names.insert(name);
      ASSERT_EQ(read_file(directory / name), content(number)) << directory / name;
    }
    EXPECT_EQ(files_below(directory), names);
  }

  const Path satellite_ = blobs_ / kSatellite;
};

TEST_F(StorjFilter, TrashesExactlyWhatStorjWouldInEachOfItsForms) {
  REQUIRE_STORJ_DATA();
  const auto expected = nlohmann::json::parse(read_file(storj_data() / "retain/expected.json"));
  const std::set<uint64_t> garbage = expected["not_contained"];
  ASSERT_EQ(garbage.size(), 443);
  std::set<uint64_t> all, kept;
  for (uint64_t number = 0; number < kPieces; ++number) {
    all.insert(number);
    if (!garbage.contains(number)) kept.insert(number);
  }
  upload_before_the_cutoff();

  for (const std::string form : {"nohash", "sha256", "blake3", "hashstore-meta"}) {
    output_of(fmt::format("cp {}/retain/{}/* mnt/.control/", storj_data().string(), form));
    expect_exactly(trash_day(kSatellite), garbage);
    if (form == "nohash") remount();
    expect_exactly(trash_day(kSatellite), garbage);
    expect_exactly(satellite_, kept);

    output_of("touch mnt/.control/restore");
    EXPECT_THAT(files_below(mount_ / ".trash"), IsEmpty());
    if (form == "nohash") remount();
    expect_exactly(satellite_, all);
  }
  EXPECT_EQ(status("/sweeps/3/pieces"), "443");
  EXPECT_EQ(status("/sweeps/3/state"), "restored");
}

TEST_F(StorjFilter, RefusesTheBareTable) {
  REQUIRE_STORJ_DATA();
  mount();
  std::filesystem::create_directory(satellite_);
  EXPECT_NE(run(fmt::format("cp {}/retain/legacy/* mnt/.control/", storj_data().string())).status,
            0);
  EXPECT_THAT(read_file(mount_ / ".status/summary"), HasSubstr("bare bit table"));
  EXPECT_EQ(status("/sweeps"), "[]");
}

TEST_F(StorjFilter, SparesPiecesThatOnlyClaimToBeOld) {
  REQUIRE_STORJ_DATA();
  mount();
  const Path piece = satellite_ / storj_path(numbered_id(0));
  output_of(fmt::format(
      "install -D /dev/null {0}; touch -d 2020-01-01 {0}; cp {1}/retain/nohash/* mnt/.control/",
      piece.string(), storj_data().string()));
  EXPECT_TRUE(std::filesystem::exists(piece));
  EXPECT_EQ(status("/sweeps/0/spared/pieces"), "1");
  EXPECT_THAT(read_file(mount_ / ".status/sweeps/1"), HasSubstr("Nothing was trashed"));
}

}  // namespace
}  // namespace piecefs
