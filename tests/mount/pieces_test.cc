// Pieces behave as files do, packed or loose.
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/mount_test.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

namespace fs = std::filesystem;

struct Storage {
  const char* name;
  const char* init_options;
  size_t size;
};

void PrintTo(const Storage& storage, std::ostream* stream) { *stream << storage.name; }

class PieceFiles : public MountTest, public testing::WithParamInterface<Storage> {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    output_of(fmt::format("piecefs init store {}", GetParam().init_options));
    mount();
    fs::create_directory(directory_);
    write_file(piece_, content_);
  }

  // Now, and after a remount.
  void expect_content(const Path& path, const std::string& content) {
    EXPECT_TRUE(read_file(path) == content);
    remount();
    EXPECT_TRUE(read_file(path) == content);
    EXPECT_EQ(status("/namespaces/ns/live/bytes"), std::to_string(content.size()));
  }

  static Time upload_time(const Path& path) {
    return from_timespec(File::open(path, O_PATH).stat().st_ctim);
  }

  const Path directory_ = blobs_ / "ns";
  const Path piece_ = directory_ / "piece";
  std::string content_ = sample_content(1, GetParam().size);
};

TEST_P(PieceFiles, Overwrite) {
  write_file(piece_, "short");
  expect_content(piece_, "short");
}

TEST_P(PieceFiles, AppendSeekBackAndTruncate) {
  output_of("echo one >> mnt/blobs/ns/piece; echo two >> mnt/blobs/ns/piece");
  File::open(piece_, O_WRONLY).write_at(5, "middle");
  content_.append("one\ntwo\n").replace(5, 6, "middle");
  expect_content(piece_, content_);
  fs::resize_file(piece_, 100);
  fs::resize_file(piece_, 300);
  expect_content(piece_, content_.substr(0, 100) + std::string(200, '\0'));
}

TEST_P(PieceFiles, WritesThroughAMappingThatOutlivesItsDescriptor) {
  void* mapping = mmap(nullptr, content_.size(), PROT_READ | PROT_WRITE, MAP_SHARED,
                       File::open(piece_, O_RDWR).descriptor(), 0);
  ASSERT_NE(mapping, MAP_FAILED);
  EXPECT_TRUE(std::string_view(static_cast<char*>(mapping), content_.size()) == content_);
  std::memcpy(static_cast<char*>(mapping) + 10, "mapped", 6);
  munmap(mapping, content_.size());
  expect_content(piece_, content_.replace(10, 6, "mapped"));
}

TEST_P(PieceFiles, RenameKeepsTheFileAndRenewsItsUploadTime) {
  const Time uploaded = upload_time(piece_);
  const ino_t inode = File::open(piece_, O_PATH).stat().st_ino;
  fs::create_directory(directory_ / "sub");
  write_file(directory_ / "sub/other", "replaced");
  fs::rename(piece_, directory_ / "sub/other");
  EXPECT_THAT(files_below(directory_), ElementsAre("sub/other"));
  EXPECT_GT(upload_time(directory_ / "sub/other"), uploaded);
  EXPECT_EQ(File::open(directory_ / "sub/other", O_PATH).stat().st_ino, inode);
  expect_content(directory_ / "sub/other", content_);
}

TEST_P(PieceFiles, AnOpenFileFollowsRenamesOutOfBlobsAndBack) {
  File file = File::open(piece_, O_RDWR);
  fs::rename(piece_, mount_ / "outside");
  file.write_at(0, "out");
  EXPECT_EQ(status("/namespaces/ns/live/pieces"), "0");
  fs::rename(mount_ / "outside", piece_);
  file.write_at(content_.size(), "in");
  file.close();
  expect_content(piece_, content_.replace(0, 3, "out") + "in");
}

TEST_P(PieceFiles, AttributesLastAndDoNotAgeIt) {
  const Time uploaded = upload_time(piece_);
  const std::string owner = geteuid() == 0 ? "12:34" : fmt::format("{}:{}", geteuid(), getegid());
  output_of(fmt::format("cd mnt/blobs/ns; chmod 640 piece; chown {} piece", owner));
  EXPECT_EQ(upload_time(piece_), uploaded);
  output_of("touch -d @86400.5 mnt/blobs/ns/piece");
  remount();
  EXPECT_EQ(output_of("stat -c '%a %u:%g %.1Y' mnt/blobs/ns/piece"), "640 " + owner + " 86400.5\n");
  EXPECT_GT(upload_time(piece_), uploaded);
}

TEST_P(PieceFiles, UnlinkedWhileOpenItStaysUsableAndApart) {
  File reader = File::open(piece_, O_RDONLY);
  File writer = File::open(piece_, O_WRONLY);
  fs::remove(piece_);
  write_file(piece_, "successor");
  // A purge waits for a pass of the janitor, which frees whatever it may.
  sweep_keeping("ns", "./piece");
  output_of("piecefs purge mnt 1");
  writer.write_at(0, "late");
  writer.close();
  EXPECT_EQ(reader.stat().st_nlink, 0);
  EXPECT_TRUE(reader.read_all() == content_.replace(0, 4, "late"));
  reader.close();
  expect_content(piece_, "successor");
}

TEST_P(PieceFiles, ANameUploadedAgainSurvivesTheOldVersionsExpiry) {
  write_file(directory_ / "kept", "");
  sweep_keeping("ns", "kept");
  const std::string fresh = sample_content(2, GetParam().size);
  write_file(piece_, fresh);
  EXPECT_TRUE(read_file(trash_day("ns") / "piece") == content_);
  std::error_code error;
  fs::rename(trash_day("ns") / "piece", piece_, error);
  EXPECT_EQ(error.value(), EEXIST);
  output_of("touch mnt/.control/restore");
  EXPECT_TRUE(read_file(trash_day("ns") / "piece") == content_);

  unmount();
  mount("", "faketime '8 days'");
  EXPECT_TRUE(eventually([&] {
    return status("/namespaces/ns/trash/pieces") == "0" && status("/freeing_pieces") == "0";
  }));
  expect_content(piece_, fresh);
}

INSTANTIATE_TEST_SUITE_P(Stored, PieceFiles,
                         testing::Values(Storage{"Packed", "", 300 * kKiB},
                                         Storage{"Large", "", 4 * kMiB + 1},
                                         Storage{"WithoutPacks", "--no-packs", 5000}));

class Listings : public MountTest {
 protected:
  static constexpr int kNames = 1500;

  // Calls `act` on each name as it is read, and returns how often each was.
  std::map<std::string, int> read_while(const std::function<void(const std::string&)>& act) {
    mount();
    fs::create_directory(directory_);
    for (int i = 0; i < kNames; ++i) write_file(directory_ / std::to_string(i), "");
    std::map<std::string, int> seen;
    for (const auto& entry : fs::directory_iterator(directory_)) {
      if (++seen[entry.path().filename()] > 1 || seen.size() > kNames) break;
      act(entry.path().filename());
    }
    return seen;
  }

  const Path directory_ = blobs_ / "ns";
};

TEST_F(Listings, ShowEachEntryOnceWhileTheyAreRemoved) {
  const auto seen = read_while([&](const std::string& name) { fs::remove(directory_ / name); });
  EXPECT_EQ(seen.size(), kNames);
  EXPECT_TRUE(fs::remove(directory_));
}

TEST_F(Listings, ShowEachEntryOnceWhileTheyAreRenamedToLaterNames) {
  const auto seen = read_while(
      [&](const std::string& name) { fs::rename(directory_ / name, directory_ / ("z" + name)); });
  EXPECT_EQ(seen.size(), kNames);
  EXPECT_THAT(files_below(directory_), testing::Each(testing::MatchesRegex("z[0-9]+")));
}

TEST_F(Listings, ShowAnUploadBeforeItsClose) {
  mount();
  fs::create_directory(directory_);
  const File upload = File::open(directory_ / "partial", O_WRONLY | O_CREAT);
  upload.write_at(0, "abc");
  EXPECT_THAT(files_below(directory_), ElementsAre("partial"));
  EXPECT_EQ(read_file(directory_ / "partial"), "abc");
  EXPECT_EQ(rmdir(directory_.c_str()) == 0 ? 0 : errno, ENOTEMPTY);
}

}  // namespace
}  // namespace piecefs
