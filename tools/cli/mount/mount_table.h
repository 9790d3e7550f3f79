// The piecefs mounts that this process can see.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace piecefs {

struct MountEntry {
  std::string store;
  std::string mount_point;

  // False if its daemon has died.
  bool connected() const;
};

std::vector<MountEntry> piecefs_mounts();
std::optional<MountEntry> mount_at(const std::string& path);

// Absolute and free of links. Works for a dead mount point too.
std::string real_path(const std::string& path);

// A lazy unmount succeeds while the mount is in use.
void unmount(const std::string& mount_point, bool lazy);

}  // namespace piecefs
