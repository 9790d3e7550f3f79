// A replay of the system calls that a Storj node makes on its directory, one test for each action.
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "gc/filter/filter_file.h"
#include "tests/support/mount_test.h"
#include "util/file.h"

namespace piecefs {
namespace {

namespace fs = std::filesystem;

class StorjNode : public MountTest {
 protected:
  static constexpr uint64_t kHeaderBytes = 512;
  static constexpr const char* kDay = "2026-12-24";

  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    mount("--margin 0s");
    fs::create_directories(mount_ / "temp");
    fs::create_directories(mount_ / "trash");
    File::open(mount_ / "trash/.trash-uses-day-dirs-indicator", O_WRONLY | O_CREAT | O_EXCL);
  }

  static std::string content(uint64_t number) {
    return sample_content(number, number == 0 ? 2'319'872 : kHeaderBytes + number * 256);
  }
  // All in a few directories, so that each has more entries than one readdir returns.
  static PieceId id(uint64_t number) {
    PieceId crowded = numbered_id(number);
    crowded[0] = 0;
    return crowded;
  }
  Path piece(uint64_t number) const { return satellite_ / storj_path(id(number)); }

  static void retry_after_mkdir(const Path& target, const std::function<void()>& action) {
    const Error error = error_of(action);
    if (error.code() == 0) return;
    ASSERT_EQ(error.code(), ENOENT) << error.what();
    fs::create_directories(target.parent_path());
    action();
  }
  static void move(const Path& from, const Path& to) {
    retry_after_mkdir(to, [&] { check(rename(from.c_str(), to.c_str()), "rename"); });
  }

  static File write_piece(const Path& path, uint64_t number) {
    File file;
    retry_after_mkdir(path, [&] { file = File::open(path, O_RDWR | O_CREAT | O_TRUNC, 0600); });
    const File poller(epoll_create1(0), "epoll");
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLET};
    epoll_ctl(poller.descriptor(), EPOLL_CTL_ADD, file.descriptor(), &event);
    const std::string bytes = content(number);
    const std::string headless = std::string(kHeaderBytes, '\0') + bytes.substr(kHeaderBytes);
    for (size_t at = 0; at < bytes.size(); at += 128 * kKiB) {
      file.write_at(at, headless.substr(at, 128 * kKiB));
    }
    file.write_at(0, bytes.substr(0, kHeaderBytes));
    return file;
  }
  void upload(uint64_t count) {
    for (uint64_t number = 0; number < count; ++number) write_piece(piece(number), number).close();
  }

  void expect_download(uint64_t number) {
    const File file = File::open(piece(number), O_RDONLY);
    std::string bytes(file.size(), '\0');
    for (size_t at = kHeaderBytes; at < bytes.size(); at += 16 * kKiB) {
      file.read_at(at, std::span(bytes).subspan(at, std::min(16 * kKiB, bytes.size() - at)));
    }
    file.read_at(0, std::span(bytes).first(kHeaderBytes));
    EXPECT_TRUE(bytes == content(number)) << number;
  }

  // Calls `act` on each file while its directory is being read.
  static void walk(const Path& top, const std::function<void(const Path&)>& act) {
    for (const auto& entry : fs::directory_iterator(top)) {
      fs::is_directory(fs::symlink_status(entry)) ? walk(entry, act) : act(entry);
    }
  }

  // As the node saves one: a message with a date and a table, under the satellite's name.
  Path save_filter_of_even_pieces(uint64_t count) {
    FilterFile file{BloomFilter({7, 4, 4096}), system_clock().now(), kSatellite};
    for (uint64_t number = 0; number < count; number += 2) file.filter.add({{id(number)}});
    const std::string ours = encode_filter_file(file);
    const size_t namespace_field = 3 + std::strlen(kSatellite);
    const size_t hash_fields = 34 + 35;
    Path path = mount_ / ".control" / fmt::format("{}-{}.pb", kSatellite, to_nanos(file.date));
    write_file(path, ours.substr(namespace_field, ours.size() - namespace_field - hash_fields));
    return path;
  }

  std::string pieces_in(const char* state) const {
    return status(fmt::format("/namespaces/{}/{}/pieces", kSatellite, state));
  }

  const Path satellite_ = blobs_ / kSatellite;
  const Path trash_ = mount_ / "trash" / kSatellite;
};

TEST_F(StorjNode, UploadsDownloadsAndAudits) {
  upload(20);
  remount();
  std::string stripe(256, '\0');
  File::open(piece(0), O_RDONLY).read_at(2'000'000, stripe);
  EXPECT_EQ(stripe, content(0).substr(2'000'000, 256));
  for (uint64_t number = 0; number < 20; ++number) expect_download(number);
}

TEST_F(StorjNode, CancelsAnUploadAndDeletesAnExpiredOne) {
  upload(3);
  write_piece(piece(3), 3).close();
  EXPECT_TRUE(fs::remove(piece(3)));
  EXPECT_TRUE(fs::remove(piece(1)));
  EXPECT_EQ(files_below(satellite_).size(), 2);
  EXPECT_EQ(pieces_in("live"), "2");
}

TEST_F(StorjNode, UploadsWithForceSync) {
  for (uint64_t number = 0; number < 10; ++number) {
    const Path partial = mount_ / "temp" / fmt::format("blob-{}.partial", number);
    File file = write_piece(partial, number);
    file.sync();
    file.close();
    move(partial, piece(number));
  }
  remount();
  EXPECT_TRUE(fs::is_empty(mount_ / "temp"));
  for (uint64_t number = 0; number < 10; ++number) expect_download(number);
}

TEST_F(StorjNode, FetchesAMissingPieceFromTheTrash) {
  upload(10);
  save_filter_of_even_pieces(10);
  EXPECT_EQ(error_of([&] { File::open(piece(3), O_RDONLY); }).code(), ENOENT);
  EXPECT_EQ(error_of([&] { File::open(piece(3).replace_extension(), O_RDONLY); }).code(), ENOENT);
  for (const auto& day : fs::directory_iterator(trash_)) {
    const Path trashed = day.path() / storj_path(id(3));
    if (!fs::exists(trashed)) continue;
    fs::create_directories(piece(3).parent_path());
    move(trashed, piece(3));
  }
  expect_download(3);
  EXPECT_EQ(pieces_in("trash"), "4");
}

TEST_F(StorjNode, CollectsAndRestoresByRenamingAsItReads) {
  upload(400);
  walk(satellite_,
       [&](const Path& path) { move(path, trash_ / kDay / path.lexically_relative(satellite_)); });
  EXPECT_EQ(pieces_in("live"), "0");
  EXPECT_EQ(status("/sweeps/0/pieces"), "400");
  walk(trash_,
       [&](const Path& path) { move(path, satellite_ / path.lexically_relative(trash_ / kDay)); });
  EXPECT_EQ(pieces_in("live"), "400");
  EXPECT_THAT(files_below(trash_), IsEmpty());
  expect_download(399);
}

TEST_F(StorjNode, EmptiesOldTrashAndAddsUpWhatIsLeft) {
  upload(400);
  save_filter_of_even_pieces(400);
  const Path day = trash_day(kSatellite);
  walk(day, [](const Path& path) { EXPECT_TRUE(fs::remove(path)); });
  for (const auto& directory : fs::directory_iterator(day)) EXPECT_TRUE(fs::remove(directory));
  EXPECT_TRUE(fs::remove(day));
  EXPECT_EQ(pieces_in("trash"), "0");

  uint64_t used = 0;
  walk(satellite_, [&](const Path& path) { used += fs::file_size(path); });
  EXPECT_EQ(status(fmt::format("/namespaces/{}/live/bytes", kSatellite)), std::to_string(used));
  EXPECT_EQ(files_below(satellite_).size(), 400 - std::stoul(status("/sweeps/0/pieces")));
}

TEST_F(StorjNode, ForgetsASatellite) {
  upload(10);
  save_filter_of_even_pieces(10);
  fs::remove_all(satellite_);
  fs::remove_all(trash_);
  EXPECT_EQ(status("/namespaces"), "{}");
  EXPECT_TRUE(fs::is_empty(blobs_));
}

TEST_F(StorjNode, SavesFiltersAndReadsThemAtStartUp) {
  upload(10);
  EXPECT_TRUE(fs::remove(save_filter_of_even_pieces(10)));
  const Path saved = save_filter_of_even_pieces(4);
  const std::string bytes = read_file(saved);
  remount();
  EXPECT_THAT(files_below(mount_ / ".control"), ElementsAre(saved.filename()));
  EXPECT_EQ(read_file(saved), bytes);
  EXPECT_EQ(pieces_in("live"), "2");
}

TEST_F(StorjNode, ChecksItsHealthAndFreeSpace) {
  write_file(mount_ / "storage-dir-verification", "node id");
  remount("--capacity 1GiB");
  EXPECT_EQ(read_file(mount_ / "storage-dir-verification"), "node id");
  File::open(mount_ / "write-test123", O_RDWR | O_CREAT | O_EXCL).close();
  EXPECT_TRUE(fs::remove(mount_ / "write-test123"));
  struct statvfs disk{};
  ASSERT_EQ(statvfs(mount_.c_str(), &disk), 0);
  EXPECT_EQ(disk.f_bavail * disk.f_bsize, kGiB);
}

TEST_F(StorjNode, KeepsItsDatabasesAndLogs) {
  EXPECT_EQ(output_of(R"(cd mnt; mkdir piece_expirations
                         echo 1 >> piece_expirations/day; echo 2 >> piece_expirations/day
                         sqlite3 info.db 'pragma journal_mode=wal; create table t(x); insert into t values(7)'
                         sqlite3 info.db 'select x from t; pragma integrity_check'
                         flock lock fallocate --keep-size -l 1M lock; sync .; cat piece_expirations/day)"),
            "wal\n7\nok\n1\n2\n");
}

}  // namespace
}  // namespace piecefs
