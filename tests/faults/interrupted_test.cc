// Uploads and renames that the daemon's end interrupts.
#include <sys/mount.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "tests/faults/recovery_test.h"

namespace piecefs {
namespace {

class OpenUploads : public EitherStore {
 protected:
  void SetUp() override {
    EitherStore::SetUp();
    if (IsSkipped()) return;
    mount_on(GetParam());
    write_synced(piece_, first_);
  }

  static File redirect_to(const Path& path) {
    File file = File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
    close_a_copy(file);
    return file;
  }

  // After the chores have freed all that they may.
  void kill_and_mount() {
    output_of(R"(echo x | piecefs filter build --namespace ns --margin 99d -o mnt/.control/f
                 piecefs purge mnt 1)");
    kill_daemon();
    mount();
    output_of("piecefs verify store");
  }

  const Path piece_ = pieces_ / "piece";
};

TEST_P(OpenUploads, ARedirectionWithNoBytesYetLeavesTheOldPiece) {
  const File upload = redirect_to(piece_);
  kill_and_mount();
  EXPECT_TRUE(read_file(piece_) == first_);
  EXPECT_EQ(status("/attention"), "[]");
}

TEST_P(OpenUploads, HalfARedirectionLeavesTheOldPieceAndNoNewOne) {
  const std::array uploads{redirect_to(piece_), redirect_to(pieces_ / "new")};
  for (const File& upload : uploads) upload.write_at(0, "half");
  kill_and_mount();
  EXPECT_THAT(files_below(pieces_), ElementsAre("piece"));
  EXPECT_TRUE(read_file(piece_) == first_);
}

TEST_P(OpenUploads, AWriteAfterACloseShowsThatItWasUnfinished) {
  const File upload = File::open(piece_, O_WRONLY | O_TRUNC);
  upload.write_at(0, "part");
  close_a_copy(upload);
  upload.write_at(4, " and more");
  kill_and_mount();
  EXPECT_TRUE(read_file(piece_) == first_);
  EXPECT_THAT(trashed(), ElementsAre(testing::StartsWith("part")));
}

TEST_P(OpenUploads, AChildsExitCompletesNoUploadButItsParentsCloseDoes) {
  const std::array uploads{File::open(piece_, O_WRONLY | O_TRUNC),
                           File::open(pieces_ / "closed", O_WRONLY | O_CREAT)};
  for (const File& upload : uploads) upload.write_at(0, "part");
  output_of("true");
  close_a_copy(uploads[1]);
  kill_and_mount();
  EXPECT_TRUE(read_file(piece_) == first_);
  EXPECT_EQ(read_file(pieces_ / "closed"), "part");
  EXPECT_THAT(trashed(), ElementsAre("part"));
}

TEST_P(OpenUploads, ACloseThatMayHaveBeenTheLastKeepsBothVersions) {
  const File upload = redirect_to(piece_);
  upload.write_at(0, "perhaps all");
  close_a_copy(upload);
  kill_and_mount();
  EXPECT_EQ(read_file(piece_), "perhaps all");
  EXPECT_EQ(trashed().count(first_), 1);
  EXPECT_EQ(status("/sweeps/1/state"), "held");
}

TEST_P(OpenUploads, ASyncMakesItFinal) {
  const File upload = redirect_to(piece_);
  upload.write_at(0, "synced");
  upload.sync();
  upload.write_at(6, " and more");
  kill_and_mount();
  EXPECT_THAT(read_file(piece_), testing::StartsWith("synced"));
  EXPECT_THAT(trashed(), IsEmpty());
}

TEST_P(OpenUploads, ALaterWriterDoesNotUndoAnEarlierOne) {
  const File not_yet_released = redirect_to(piece_);
  not_yet_released.write_at(0, "closed");
  close_a_copy(not_yet_released);
  const File later = File::open(piece_, O_WRONLY);
  later.write_at(6, " and more");
  kill_and_mount();
  EXPECT_THAT(read_file(piece_), testing::StartsWith("closed"));
}

TEST_P(OpenUploads, FinishedRedirectionsStayAndFreeWhatTheyReplaced) {
  output_of("cd mnt/blobs/ns; : >piece; echo a >new; (echo b; /bin/echo c) >new; touch empty");
  remount();
  EXPECT_EQ(output_of("cd mnt/blobs/ns; cat empty new piece"), "b\nc\n");
  EXPECT_THAT(trashed(), IsEmpty());
  EXPECT_TRUE(eventually([&] { return stored_bytes() < first_.size(); }));
}

TEST_P(OpenUploads, StoppingTheDaemonCompletesNoUpload) {
  const std::array uploads{redirect_to(piece_), File::open(pieces_ / "new", O_WRONLY | O_CREAT)};
  for (const File& upload : uploads) upload.write_at(0, "half");
  kill(daemon_to_cut(), SIGTERM);
  ASSERT_TRUE(eventually([&] { return run("flock --nonblock store/.piecefs true").status == 0; }));
  kill_daemon();
  mount();
  EXPECT_THAT(files_below(pieces_), ElementsAre("piece"));
  EXPECT_TRUE(read_file(piece_) == first_);
  output_of("piecefs verify store");
}

TEST_P(OpenUploads, AForcedUnmountCompletesNoUpload) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  const File upload = File::open(piece_, O_WRONLY | O_TRUNC);
  upload.write_at(0, "half");
  ASSERT_LT(umount2(mount_.c_str(), MNT_FORCE), 0);
  ASSERT_TRUE(eventually([&] { return run("flock --nonblock store/.piecefs true").status == 0; }));
  kill_daemon();
  mount();
  EXPECT_TRUE(read_file(piece_) == first_);
}

TEST_P(OpenUploads, NorDoesOneThatSucceeds) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  const File upload = redirect_to(piece_);
  ASSERT_EQ(umount2(mount_.c_str(), MNT_FORCE | MNT_DETACH), 0);
  ASSERT_TRUE(eventually([&] { return run("flock --nonblock store/.piecefs true").status == 0; }));
  kill_daemon();
  mount();
  EXPECT_TRUE(read_file(piece_) == first_);
}

TEST_P(OpenUploads, AChildsLastCloseCountsAfterALazyUnmount) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  output_of(R"(mkfifo go; exec 3>mnt/blobs/ns/piece
               { read <go; echo whole; } >&3 &
               exec 3>&-; umount --lazy mnt; echo >go; wait; flock store/.piecefs true)");
  kill_daemon();
  mount();
  EXPECT_EQ(read_file(piece_), "whole\n");
}

TEST_P(OpenUploads, ACloseCountsAfterTheThreadThatOpenedHasExited) {
  pid_t opener = 0;
  const File upload = std::async(std::launch::async, [&] {
                        opener = gettid();
                        return File::open(pieces_ / "new", O_WRONLY | O_CREAT);
                      }).get();
  ASSERT_TRUE(eventually([&] { return !exists(Path("/proc") / std::to_string(opener)); }));
  upload.write_at(0, "whole");
  close_a_copy(upload);
  kill_and_mount();
  EXPECT_EQ(read_file(pieces_ / "new"), "whole");
}

TEST_P(OpenUploads, AnUnfinishedOneIsNotHealed) {
  const File upload = File::open(pieces_ / "new", O_WRONLY | O_CREAT);
  upload.write_at(0, "half");
  kill_and_mount();
  output_of(R"(printf 'piece\nnew\n' |
                 piecefs filter build --namespace ns --false-positives 1e-9 -o mnt/.control/exact)");
  EXPECT_THAT(files_below(pieces_), ElementsAre("piece"));
  EXPECT_THAT(trashed(), ElementsAre("half"));
}

FOR_EITHER_STORE(OpenUploads);

class KilledRename : public EitherStore {
 protected:
  // Kills the daemon on its way into each kind of call that a rename makes.
  void expect_one_name_after_each_kill(const Path& target) {
    mount_on(GetParam());
    int kills = 0;
    for (const char* call : {"symlinkat", "renameat2", "pwritev", "pwrite64", "fchmod", "fsync"}) {
      for (const int count : {1, 2}) {
        SCOPED_TRACE(fmt::format("{} number {}", call, count));
        write_synced(pieces_ / "a", first_);
        unmount();
        mount_until_the_cut();
        kills += rename_is_killed_at(call, count, target) ? 1 : 0;
        mount_until_the_cut();
        ASSERT_NE(exists(pieces_ / "a"), exists(target));
        const Path survivor = exists(target) ? target : pieces_ / "a";
        EXPECT_TRUE(read_file(survivor) == first_);
        output_of("piecefs verify store");
        std::filesystem::remove(survivor);
      }
    }
    EXPECT_GE(kills, 2);
  }

 private:
  bool rename_is_killed_at(const std::string& call, int count, const Path& target) {
    write_file(scratch_ / "strace.log", "");
    const pid_t tracer = start(fmt::format(
        "exec strace -f -p {0} -o /dev/null -e trace={1} -e inject={1}:signal=KILL:when={2} "
        "2>strace.log",
        daemon_to_cut(), call, count));
    EXPECT_TRUE(eventually([&] { return !read_file(scratch_ / "strace.log").empty(); }));
    std::error_code failed;
    std::filesystem::rename(pieces_ / "a", target, failed);
    kill(daemon_to_cut(), SIGKILL);
    waitpid(tracer, nullptr, 0);
    kill_daemon();
    return static_cast<bool>(failed);
  }
};

TEST_P(KilledRename, OutOfBlobsLeavesOneName) { expect_one_name_after_each_kill(mount_ / "out"); }
TEST_P(KilledRename, WithinBlobsLeavesOneName) { expect_one_name_after_each_kill(pieces_ / "b"); }

FOR_EITHER_STORE(KilledRename);

}  // namespace
}  // namespace piecefs
