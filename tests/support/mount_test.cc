#include "tests/support/mount_test.h"

#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

namespace piecefs {

Names files_below(const Path& directory) {
  Names names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) names.insert(entry.path().lexically_relative(directory));
  }
  return names;
}

bool eventually(const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

void MountTest::SetUp() {
  if (access("/dev/fuse", R_OK | W_OK) != 0) GTEST_SKIP() << "needs /dev/fuse";
}

void MountTest::TearDown() {
  if (HasFailure()) std::cerr << run("tail -n 30 daemon.log").output;
  // Last mounted first, and in good order where that works, so that a daemon lets go of its disk.
  run(R"(findmnt --raw --noheadings --output TARGET | grep "^$PWD/" | tac | while read -r target; do
           target=$(printf %b "$target")
           timeout 20 piecefs unmount "$target" || umount "$target" ||
             fusermount3 -uz "$target" || umount --lazy "$target"
         done)");
  if (daemon_ != 0) kill_daemon();
}

void MountTest::mount(const std::string& options, const std::string& launcher) {
  if (!std::filesystem::exists(store_ / ".piecefs")) output_of("piecefs init store");
  daemon_ = start(
      fmt::format("exec {} piecefs mount store mnt -f {} >>daemon.log 2>&1", launcher, options));
  bool exited = false;
  eventually([&] {
    exited = waitpid(daemon_, nullptr, WNOHANG) != 0;
    return exited || access((mount_ / ".status").c_str(), F_OK) == 0;
  });
  if (!exited) return;
  daemon_ = 0;
  fail(EIO, "the mount failed: {}", read_file(scratch_ / "daemon.log"));
}

void MountTest::unmount() {
  output_of("piecefs unmount mnt");
  int status = 0;
  waitpid(std::exchange(daemon_, 0), &status, 0);
  EXPECT_EQ(status, 0) << read_file(scratch_ / "daemon.log");
}

void MountTest::remount(const std::string& options) {
  unmount();
  mount(options);
}

void MountTest::kill_daemon() {
  kill(-daemon_, SIGKILL);
  waitpid(std::exchange(daemon_, 0), nullptr, 0);
}

void MountTest::mount_image(const std::string& directory, const std::string& size,
                            const std::string& mkfs) {
  const Outcome outcome = run(
      fmt::format("truncate -s {1} {0}.img; {2} {0}.img; mkdir -p {0}; mount -o loop {0}.img {0}",
                  directory, size, mkfs));
  // A test that went on would fill the machine's own disk.
  if (outcome.status != 0) throw std::runtime_error("cannot mount an image: " + outcome.output);
}

std::string MountTest::status(const std::string& pointer) const {
  const auto json = nlohmann::json::parse(read_file(mount_ / ".status/status.json"));
  const auto& value = json.at(nlohmann::json::json_pointer(pointer));
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void MountTest::sweep_keeping(const std::string& name_space, const std::string& names) const {
  output_of(fmt::format(
      "printf '%s\\n' {} | piecefs filter build --namespace {} --margin 0s -o keep.filter\n"
      "cp keep.filter mnt/.control/",
      names, name_space));
}

Path MountTest::trash_day(const std::string& name_space) const {
  return std::filesystem::directory_iterator(mount_ / ".trash" / name_space)->path();
}

}  // namespace piecefs
