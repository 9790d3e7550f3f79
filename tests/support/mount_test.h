// A test of a real mount. Its scratch directory has the store in store/ and the mount at mnt/.
#pragma once

#include <set>

#include "tests/support/support.h"

namespace piecefs {

constexpr const char* kSatellite = "ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa";

using Names = std::set<std::string>;

// The regular files below `directory`, by their paths from there.
Names files_below(const Path& directory);

// Waits up to 30 seconds for what a background thread does.
bool eventually(const std::function<bool()>& condition);

class MountTest : public ScratchTest {
 protected:
  // Skips the test without /dev/fuse.
  void SetUp() override;
  // Stops the daemon, and unmounts everything below the scratch directory.
  void TearDown() override;

  // Makes the store if there is none, and runs its daemon as a child, logging to daemon.log.
  // `launcher` goes before the command: "faketime 2026-11-01", say.
  void mount(const std::string& options = "", const std::string& launcher = "");
  void unmount();
  void remount(const std::string& options = "");
  pid_t daemon_id() const { return daemon_; }
  // With SIGKILL. The dead mount point stays.
  void kill_daemon();

  // Puts a new filesystem on a loop device at `directory`. Needs root.
  void mount_image(const std::string& directory, const std::string& size,
                   const std::string& mkfs = "mkfs.ext4 -q -m 0");

  // The value at a JSON pointer into status.json, such as "/sweeps/0/state", as text.
  std::string status(const std::string& pointer) const;
  // Drops a filter of the space-separated `names`, with no margin.
  void sweep_keeping(const std::string& name_space, const std::string& names) const;
  // The namespace's only day in the trash.
  Path trash_day(const std::string& name_space) const;

  const Path store_ = scratch_ / "store";
  const Path mount_ = scratch_ / "mnt";
  const Path blobs_ = mount_ / "blobs";

 private:
  pid_t daemon_ = 0;  // leads a process group
};

#define REQUIRE_LOOP_DEVICES() \
  if (access("/dev/loop-control", W_OK) != 0) GTEST_SKIP() << "needs root and loop devices"

}  // namespace piecefs
