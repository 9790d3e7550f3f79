// A directory for each piece, with room in memory for only a few.
#include "fs/store/engine/engine.h"
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

class DirectoryPerPiece : public MountTest {
 protected:
  static std::string directory_of(int number) {
    const std::string hex = to_hex(numbered_id(number));
    return hex.substr(0, 1) + "/" + hex;
  }

  void put(const std::string& path) const {
    std::filesystem::create_directories((blobs_ / "ns" / path).parent_path());
    write_file(blobs_ / "ns" / path, path);
  }

  void purge(int number) const {
    output_of(fmt::format("piecefs purge mnt {}", number));
    ASSERT_TRUE(eventually([&] { return status("/freeing_pieces") == "0"; }));
  }

  bool has(const std::string& path) const { return std::filesystem::exists(blobs_ / "ns" / path); }
};

TEST_F(DirectoryPerPiece, ManyAreSweptBrowsedRestoredAndExpired) {
  constexpr int kPieces = 900;
  mount("--memory 256K --no-hold");
  Names all;
  std::string kept;
  for (int number = 0; number < kPieces; ++number) {
    put(directory_of(number) + "/data");
    all.insert(directory_of(number) + "/data");
    if (number % 3 == 0) kept += directory_of(number) + "/data ";
  }
  sweep_keeping("ns", kept);
  remount("--memory 256K --no-hold");
  EXPECT_EQ(files_below(blobs_ / "ns").size(), kPieces / 3);
  EXPECT_EQ(files_below(trash_day("ns")).size(), kPieces / 3 * 2);
  output_of("piecefs restore mnt");
  EXPECT_EQ(files_below(blobs_ / "ns"), all);
  EXPECT_EQ(output_of("ls -A mnt/.trash"), "");

  sweep_keeping("ns", kept);
  purge(2);
  EXPECT_EQ(output_of("find mnt/blobs/ns -mindepth 2 -type d | wc -l"), "300\n");
  EXPECT_EQ(output_of("ls mnt/blobs/ns | wc -l"), "16\n");
  put(directory_of(1) + "/data");
  EXPECT_THAT(output_of("piecefs verify mnt"), HasSubstr("301"));
}

TEST_F(DirectoryPerPiece, AMountMakesTheDirectoriesThatASweepLacks) {
  mount();
  for (int number = 0; number < 300; ++number) put(directory_of(number) + "/data");
  put("kept");
  sweep_keeping("ns", "kept");
  unmount();
  {
    Engine store(store_, Settings::for_task("test"), system_clock());
    const WriteTransaction transaction(store.index);
    store.catalog.directories.forget(*store.catalog.directories.follow(kTrashRoot, {"ns"}));
    store.catalog.sweeps.at(1).lacks_directories = true;
    store.catalog.sweeps.save(store.catalog.sweeps.at(1));
  }
  mount();
  EXPECT_TRUE(eventually([&] { return output_of("find mnt/.trash -type f | wc -l") == "300\n"; }));
}

TEST_F(DirectoryPerPiece, ANodesDirectoriesCostNoRequests) {
  constexpr int kLookups = 1000;
  const Path piece = blobs_ / to_base32(numbered_id(1)) / storj_path(numbered_id(2));
  mount();
  std::filesystem::create_directories(piece.parent_path());
  write_file(piece, "x");
  const auto daemons_reads = [&] {
    return std::stoi(
        output_of(fmt::format("awk '/syscr/ {{ print $2 }}' /proc/{}/io", daemon_id())));
  };
  const int before = daemons_reads();
  for (int count = 0; count < kLookups; ++count) ASSERT_TRUE(std::filesystem::exists(piece));
  EXPECT_THAT(daemons_reads() - before,
              testing::AllOf(testing::Ge(kLookups), testing::Lt(kLookups * 3 / 2)));
}

TEST_F(DirectoryPerPiece, OnlyOneThatExpiryHasEmptiedGoes) {
  mount("--no-hold");
  for (int number = 0; number < 5; ++number) put(directory_of(number) + "/data");
  put(directory_of(5) + "/deeper/data");
  put(directory_of(7) + "/deeper/data");
  std::filesystem::create_symlink("data", blobs_ / "ns" / directory_of(7) / "link");
  const std::string hex = to_hex(numbered_id(6));
  put(fmt::format("sha256/{}/{}/{}/data", hex.substr(0, 2), hex.substr(2, 2), hex));
  put("files/" + hex.substr(0, 2) + "/" + hex);
  put("plain/data");
  put("kept");
  std::filesystem::remove(blobs_ / "ns" / directory_of(1) / "data");
  sweep_keeping("ns", "kept");
  put(directory_of(2) + "/data");
  std::filesystem::create_symlink("data", blobs_ / "ns" / directory_of(3) / "link");
  std::filesystem::create_directory(blobs_ / "ns" / directory_of(4) / "empty");
  EXPECT_TRUE(has(directory_of(0))) << "a restore may still need it";
  EXPECT_TRUE(has(directory_of(7) + "/deeper"));
  purge(1);

  EXPECT_FALSE(has(directory_of(0)));
  EXPECT_FALSE(has(directory_of(5)));
  EXPECT_FALSE(has(directory_of(7) + "/deeper"));
  EXPECT_TRUE(has(directory_of(1))) << "its client will remove it";
  EXPECT_TRUE(has(directory_of(2) + "/data"));
  EXPECT_TRUE(std::filesystem::is_symlink(blobs_ / "ns" / directory_of(3) / "link"));
  EXPECT_TRUE(has(directory_of(4) + "/empty"));
  EXPECT_EQ(output_of("ls mnt/blobs/ns/sha256"), "");
  put(fmt::format("sha256/{}/{}/{}/data", hex.substr(0, 2), hex.substr(2, 2), hex));
  EXPECT_TRUE(has("files/" + hex.substr(0, 2)));
  EXPECT_TRUE(has("plain"));
}

}  // namespace
}  // namespace piecefs
