// Sweeps that wait for an adoption.
#include <sys/mount.h>
#include <unistd.h>

#include <future>

#include "tests/support/mount_test.h"
#include "util/file.h"

namespace piecefs {
namespace {

// The indexing hangs on a directory, under a FUSE mount that nobody serves, until stall_ is closed.
class StalledAdoption : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    std::string slow = output_of(R"(
      mkdir -p store/blobs/demo/slow; echo a > store/blobs/demo/a; echo b > store/blobs/demo/b
      piecefs init store --adopt > /dev/null 2>&1
      echo a | piecefs filter build --namespace demo --margin 0s -o a.filter > /dev/null 2>&1
      find "$PWD/store" -name slow)");
    slow.pop_back();
    stall_ = File::open("/dev/fuse", O_RDWR);
    const std::string options =
        fmt::format("fd={},rootmode=40000,user_id=0,group_id=0", stall_.descriptor());
    check(::mount("stall", slow.c_str(), "fuse", 0, options.c_str()), "cannot mount {}", slow);
    mount();
  }
  void TearDown() override {
    stall_ = File();
    MountTest::TearDown();
  }

  std::future<Outcome> start_sweep() {
    auto client = std::async(std::launch::async,
                             [&] { return run("timeout 20 piecefs sweep mnt a.filter"); });
    EXPECT_TRUE(eventually([&] { return status("/queued") != "[]"; }));
    return client;
  }

  File stall_;
};

TEST_F(StalledAdoption, AWaitingClientCanBeInterruptedAndARestoreCancelsItsSweep) {
  EXPECT_EQ(run("timeout -s INT 0.5 piecefs sweep mnt a.filter").status, 124);
  EXPECT_EQ(status("/queued/0/number"), "1");
  EXPECT_THAT(output_of("piecefs restore mnt"), HasSubstr("Sweep 1 is cancelled"));

  auto client = start_sweep();
  output_of("touch mnt/.control/restore-2");
  const Outcome outcome = client.get();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("a restore came before it ran"));

  stall_ = File();
  sweep_keeping("demo", "a b");
  EXPECT_EQ(status("/sweeps/0/number"), "3");
  EXPECT_EQ(status("/namespaces/demo/trash/pieces"), "0");
}

TEST_F(StalledAdoption, AWaitingClientGetsItsReportInTheEnd) {
  auto client = start_sweep();
  EXPECT_EQ(client.wait_for(std::chrono::milliseconds(1500)), std::future_status::timeout);
  stall_ = File();
  const Outcome outcome = client.get();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, testing::ContainsRegex("Trashed: +1 piece"));
  EXPECT_THAT(files_below(mount_ / ".status/sweeps"), ElementsAre("1"));
}

}  // namespace
}  // namespace piecefs
