#include "util/directory.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include "util/error.h"
#include "util/tree_walk.h"

namespace piecefs {

std::optional<struct stat> examine(const File& directory, const std::string& name) {
  struct stat status{};
  const int result = fstatat(directory.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  if (result < 0 && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  check(result, "cannot examine {}/{}", directory.name(), name);
  return status;
}

bool try_move(const File& from, const std::string& name, const File& to,
              const std::string& new_name) {
  // Not RENAME_NOREPLACE, which ZFS long lacked. Nobody else works in these directories.
  if (examine(to, new_name)) return false;
  check(renameat(from.descriptor(), name.c_str(), to.descriptor(), new_name.c_str()),
        "cannot move {}/{}", from.name(), name);
  return true;
}

void move_entry(const File& from, const std::string& name, const File& to,
                const std::string& new_name) {
  if (try_move(from, name, to, new_name)) return;
  fail(EEXIST, "cannot move {}/{}, because {}/{} exists; move one of them away", from.name(), name,
       to.name(), new_name);
}

bool remove_if_hollow(const File& directory, const std::string& name) {
  const auto remove = [](const File& parent, const std::string& hollow) {
    check(unlinkat(parent.descriptor(), hollow.c_str(), AT_REMOVEDIR), "cannot remove {}/{}",
          parent.name(), hollow);
  };
  TreeWalk(directory, name, {.on_hollow = remove}).finish();
  return !examine(directory, name);
}

uint64_t available_bytes(const File& directory) {
  struct statvfs disk{};
  check(fstatvfs(directory.descriptor(), &disk), "cannot examine the disk of {}", directory.name());
  return disk.f_bavail * disk.f_frsize;
}

}  // namespace piecefs
