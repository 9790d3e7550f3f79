#include "tools/cli/mount/mount_table.h"

#include <mntent.h>
#include <spawn.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <filesystem>

#include "fs/fuse/session.h"

namespace piecefs {

bool MountEntry::connected() const {
  struct statvfs ignored {};
  return statvfs(mount_point.c_str(), &ignored) == 0 ||
         (errno != ENOTCONN && errno != ECONNABORTED);
}

std::vector<MountEntry> piecefs_mounts() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    endmntent);
  check(table ? 0 : -1, "cannot read the mount table");
  std::vector<MountEntry> mounts;
  std::vector<char> buffer(16 * PATH_MAX);
  for (mntent entry{}; getmntent_r(table.get(), &entry, buffer.data(), buffer.size()) != nullptr;) {
    if (entry.mnt_type == kFilesystemType) mounts.push_back({entry.mnt_fsname, entry.mnt_dir});
  }
  return mounts;
}

std::optional<MountEntry> mount_at(const std::string& path) {
  const std::string wanted = real_path(path);
  std::optional<MountEntry> topmost;
  for (const MountEntry& mount : piecefs_mounts()) {
    if (mount.mount_point == wanted) topmost = mount;
  }
  return topmost;
}

std::string real_path(const std::string& path) {
  // O_PATH asks nothing of the filesystem at the end of the path.
  return std::filesystem::read_symlink(File::open(path, O_PATH).proc_path());
}

void unmount(const std::string& mount_point, bool lazy) {
  const std::array<const char*, 5> words{"fusermount3", lazy ? "-uz" : "-u", "--",
                                         mount_point.c_str(), nullptr};
  pid_t child = 0;
  errno =
      posix_spawnp(&child, words[0], nullptr, nullptr, const_cast<char**>(words.data()), environ);
  check(-errno, "cannot run fusermount3, which Debian's package fuse3 has");
  int status = 0;
  check(waitpid(child, &status, 0), "cannot wait for fusermount3");
  if (status != 0) {
    fail(EBUSY, "cannot unmount {0}; if it is busy, `fuser -vm {0}` shows who uses it",
         mount_point);
  }
}

}  // namespace piecefs
