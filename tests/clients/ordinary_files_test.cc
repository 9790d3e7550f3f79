// What programs expect of any filesystem, and that takes more than one process or many files.
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/support/mount_test.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

class Files : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    mount("", "prlimit --nofile=200:200");
    std::filesystem::create_directory(blobs_ / "ns");
  }

  const std::array<Path, 2> both_kinds_{mount_ / "file", blobs_ / "ns/piece"};
};

TEST_F(Files, TwoProcessesShareASqliteDatabaseInWalMode) {
  EXPECT_EQ(output_of(R"sh(
    sqlite3 mnt/node.db 'pragma journal_mode=wal; create table t(writer, n, padding)'
    insert() {
      for n in {1..300}; do
        echo "insert into t select $1, count(*), randomblob(3000) from t;"
      done | sqlite3 -bail -cmd '.timeout 60000' -cmd 'pragma synchronous=normal' mnt/node.db
    }
    insert 1 & first=$!
    insert 2; wait $first)sh"),
            "wal\n");
  remount();
  // Each row has the count that its writer saw, so a stale view would repeat one.
  EXPECT_EQ(output_of("sqlite3 mnt/node.db 'pragma integrity_check' "
                      "'select count(distinct n), sum(writer) from t'"),
            "ok\n600|900\n");
}

TEST_F(Files, LocksExcludeOthersUntilTheHolderCloses) {
  for (const Path& path : both_kinds_) {
    File holder = File::open(path, O_RDWR | O_CREAT);
    const File other = File::open(path, O_RDWR);
    const auto lock_range = [](const File& file, off_t start) {
      const struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = 10};
      return fcntl(file.descriptor(), F_OFD_SETLK, &range) == 0 ? 0 : errno;
    };
    const std::string take_flock = "flock --nonblock " + path.string() + " true";
    ASSERT_EQ(flock(holder.descriptor(), LOCK_EX), 0);
    ASSERT_EQ(lock_range(holder, 0), 0);
    EXPECT_EQ(run(take_flock).status, 1);
    EXPECT_EQ(lock_range(other, 5), EAGAIN);
    EXPECT_EQ(lock_range(other, 10), 0);
    holder.close();
    EXPECT_EQ(run(take_flock).status, 0);
    EXPECT_EQ(lock_range(other, 5), 0);
  }
}

TEST_F(Files, FallocateReservesAndPunchesRealSpace) {
  EXPECT_EQ(output_of(R"sh(
    show() { echo $(stat -c %s mnt/file) $(($(stat -c %b mnt/file) / 2048)); }
    fallocate -l 8MiB mnt/file; show
    fallocate --punch-hole -o 1MiB -l 2MiB mnt/file; show
    fallocate --keep-size -o 8MiB -l 4MiB mnt/file; show)sh"),
            "8388608 8\n8388608 6\n8388608 10\n");
}

TEST_F(Files, FallocateRefusesWhatCannotFit) {
  const off_t too_much = std::filesystem::space(mount_).capacity + kGiB;
  for (const Path& path : both_kinds_) {
    const File file = File::open(path, O_WRONLY | O_CREAT);
    EXPECT_EQ(posix_fallocate(file.descriptor(), 0, too_much), ENOSPC);
    EXPECT_EQ(file.size(), 0);
  }
}

TEST_F(Files, TwoFilesystemsInTheStoreMayUseTheSameInodeNumbers) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  EXPECT_EQ(output_of(R"sh(
    for name in a b; do
      place=store/.piecefs/files/$name
      mkdir $place; mount -t tmpfs tmpfs $place; echo $name > $place/file
    done
    cat mnt/a/file mnt/b/file; stat -c %i mnt/[ab] mnt/[ab]/file | sort -u | wc -l)sh"),
            "a\nb\n4\n");
}

TEST_F(Files, CopyFileRangeWorksBetweenAllKinds) {
  const std::string content = sample_content(1, 300'000);
  for (const Path& source : both_kinds_) {
    write_file(source, content);
    for (const Path& place : both_kinds_) {
      const Path copy = place.string() + ".copy";
      off_t from = 1000;
      EXPECT_EQ(copy_file_range(File::open(source, O_RDONLY).descriptor(), &from,
                                File::open(copy, O_WRONLY | O_CREAT | O_TRUNC).descriptor(),
                                nullptr, kMiB, 0),
                299'000);
      EXPECT_TRUE(read_file(copy) == content.substr(1000)) << source << " to " << copy;
    }
  }
}

TEST_F(Files, EveryDirectoryCanBeSynced) {
  output_of("mkdir mnt/d; ln -s x mnt/blobs/ns/link; sync mnt mnt/{d,blobs,blobs/ns,.trash}");
}

TEST_F(Files, LosingOneOfTwoLinksCostsNoDescriptor) {
  constexpr int kFiles = 400;  // more than the daemon may open
  const auto name = [&](const char* stem, int i) { return mount_ / fmt::format("{}{}", stem, i); };
  for (int i = 0; i < kFiles; ++i) {
    write_file(name("first", i), std::to_string(i));
    std::filesystem::create_hard_link(name("first", i), name("second", i));
    std::filesystem::remove(name("first", i));
  }
  for (int i = 0; i < kFiles; ++i) ASSERT_EQ(read_file(name("second", i)), std::to_string(i));
}

TEST_F(Files, ARemovedWorkingDirectoryIsEmptyAndStaysSo) {
  for (const std::string parent : {"mnt", "mnt/blobs/ns"}) {
    const Outcome outcome =
        run(fmt::format("mkdir {0}/d; cd {0}/d; rmdir ../d; mkdir ../d; ls; touch x", parent));
    EXPECT_EQ(outcome.output, "touch: cannot touch 'x': No such file or directory\n");
  }
}

TEST_F(Files, ADirectoryCanMoveWhileItsFilesAreInUse) {
  std::filesystem::create_directories(mount_ / "a/below");
  const File below = File::open(mount_ / "a/below", O_RDONLY);
  write_file(mount_ / "a/below/file", "content");
  std::atomic<bool> moving = true;
  const std::jthread mover([&] {
    for (int i = 0; i < 500; ++i) {
      std::filesystem::rename(mount_ / "a", mount_ / "b");
      std::filesystem::rename(mount_ / "b", mount_ / "a");
    }
    moving = false;
  });
  while (moving) ASSERT_EQ(below.open_below("file", O_RDONLY).read_all(), "content");
}

// Adopted pieces may be hard links to one file.
TEST_F(Files, APieceThatMovesOutSharesItsFileWithNoOther) {
  EXPECT_EQ(output_of(R"sh(
    head -c 5000000 /dev/zero > mnt/blobs/ns/piece; ln store/.piecefs/loose/0/ns/piece twin
    mv mnt/blobs/ns/piece mnt/file; echo >> mnt/file; stat -c %s mnt/file twin)sh"),
            "5000001\n5000000\n");
}

TEST_F(Files, AnOpenFileThatCannotFollowARenameRefusesWrites) {
  // A piece's handles share one of the daemon's descriptors. An ordinary file's have one each.
  std::vector<File> handles(300);
  for (File& handle : handles) handle = File::open(both_kinds_[1], O_WRONLY | O_CREAT);
  std::filesystem::rename(both_kinds_[1], both_kinds_[0]);
  std::string expected;
  for (const File& handle : handles) {
    const int code = error_of([&] { handle.write_at(expected.size(), "x"); }).code();
    ASSERT_THAT(code, testing::AnyOf(0, ESTALE));
    if (code == 0) expected += "x";
  }
  EXPECT_THAT(expected.size(), testing::AllOf(testing::Gt(100), testing::Lt(200)));
  handles.clear();
  // The daemon learns of each close a moment later.
  EXPECT_TRUE(eventually([&] { return run("cat mnt/file").output == expected; }));
}

TEST_F(Files, NoWriteIsLostWhileAFileMovesInAndOutOfBlobs) {
  write_file(both_kinds_[0], "");
  // Opening this again finds the file wherever it is.
  const File anchor = File::open(both_kinds_[0], O_PATH);
  std::atomic<bool> moving = true;
  std::string expected;
  std::jthread mover([&] {
    for (int i = 0; i < 20; ++i) {
      EXPECT_EQ(std::rename(both_kinds_[i % 2].c_str(), both_kinds_[1 - i % 2].c_str()), 0);
    }
    moving = false;
  });
  while (moving) {
    const std::string line = fmt::format("{}\n", expected.size());
    File::open(anchor.proc_path(), O_WRONLY).write_at(expected.size(), line);
    expected += line;
  }
  mover.join();
  EXPECT_TRUE(read_file(both_kinds_[0]) == expected);
}

}  // namespace
}  // namespace piecefs
