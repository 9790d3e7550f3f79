// The piecefs mounts that this process can see.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace piecefs {

struct MountEntry {
  std::string store;
  std::string mount_point;
  std::string root;  // the directory of the mount that shows there: "/" but for a bind mount
  dev_t device = 0;  // the same for its bind mounts, and for its copies in other namespaces
  uid_t owner = 0;   // who mounted it
  bool allow_other = false;

  // False if its daemon has died.
  bool connected() const;
};

// Oldest first.
std::vector<MountEntry> piecefs_mounts();
// Those in the text of a process's mountinfo.
std::vector<MountEntry> parse_piecefs_mounts(const std::string& mountinfo);
std::optional<MountEntry> mount_at(const std::string& path);
// Refuses a real path that is a mount's store or its mount point.
void require_unmounted(const std::string& path);

// Absolute and free of links. Works for a dead mount point too.
std::string real_path(const std::string& path);

// A lazy unmount succeeds while the mount is in use.
void unmount(const std::string& mount_point, bool lazy);

// Runs `action` where the piecefs mounts at `mount_point` are gone, while everyone else still sees
// them. That takes root: without the right, returns false and runs nothing.
bool run_beneath_mounts(const std::string& mount_point, const std::function<void()>& action);

}  // namespace piecefs
