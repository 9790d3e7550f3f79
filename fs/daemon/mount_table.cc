#include "fs/daemon/mount_table.h"

#include <sched.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <sstream>

#include "fs/fuse/session.h"

namespace piecefs {
namespace {

std::vector<std::string> split_at(char separator, const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

// The kernel writes a space as \040, and a backslash as \134.
std::string without_octal_escapes(std::string text) {
  for (size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    const int code = std::stoi(text.substr(at + 1, 3), nullptr, 8);
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

}  // namespace

bool MountEntry::connected() const {
  struct statvfs ignored{};
  return statvfs(mount_point.c_str(), &ignored) == 0 ||
         (errno != ENOTCONN && errno != ECONNABORTED);
}

std::vector<MountEntry> piecefs_mounts() {
  // Not /proc/self: run_beneath_mounts gives one thread a table of its own.
  return parse_piecefs_mounts(File::open("/proc/thread-self/mountinfo", O_RDONLY).read_all());
}

std::vector<MountEntry> parse_piecefs_mounts(const std::string& mountinfo) {
  std::vector<MountEntry> mounts;
  for (const std::string& line : split_at('\n', mountinfo)) {
    // ID PARENT MAJOR:MINOR ROOT MOUNT-POINT FLAGS [TAG...] - TYPE SOURCE OPTIONS
    const std::vector<std::string> fields = split_at(' ', line);
    if (fields.size() < 10 || fields[fields.size() - 3] != kFilesystemType) continue;
    const std::vector<std::string> numbers = split_at(':', fields[2]);
    MountEntry mount{.store = without_octal_escapes(fields[fields.size() - 2]),
                     .mount_point = without_octal_escapes(fields[4]),
                     .root = without_octal_escapes(fields[3]),
                     .device = makedev(std::stoul(numbers.at(0)), std::stoul(numbers.at(1)))};
    for (const std::string& option : split_at(',', fields.back())) {
      if (option == "allow_other") mount.allow_other = true;
      if (option.starts_with("user_id=")) mount.owner = std::stoul(split_at('=', option).at(1));
    }
    mounts.push_back(std::move(mount));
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

void require_unmounted(const std::string& path) {
  for (const MountEntry& mount : piecefs_mounts()) {
    if (mount.store != path && mount.mount_point != path) continue;
    fail(EBUSY, "{} is mounted at {}; unmount it first", mount.store, mount.mount_point);
  }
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
    fail(
        EBUSY,
        "cannot unmount {}; if it is busy, another user's process, a loop device or a mount inside "
        "it is the cause",
        mount_point);
  }
}

bool run_beneath_mounts(const std::string& mount_point, const std::function<void()>& action) {
  // The namespace belongs to the new thread alone, and ends with it.
  const auto in_own_namespace = [&] {
    if (unshare(CLONE_NEWNS) < 0) return false;
    // Otherwise the unmounting would spread to the namespace that this one was copied from.
    if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) < 0) return false;
    while (mount_at(mount_point)) {
      if (umount2(mount_point.c_str(), MNT_DETACH) < 0) return false;
    }
    action();
    return true;
  };
  return std::async(std::launch::async, in_own_namespace).get();
}

}  // namespace piecefs
