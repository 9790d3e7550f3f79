#include "tools/cli/repair/repair_commands.h"

namespace piecefs {

void add_repair_commands(Command piecefs) {
  add_verify(piecefs);
  add_rebuild(piecefs);
}

std::optional<MountEntry> mount_of(const std::string& path) {
  const std::string wanted = real_path(path);
  for (const MountEntry& mount : piecefs_mounts()) {
    if ((mount.store == wanted || mount.mount_point == wanted) && mount.connected()) return mount;
  }
  return std::nullopt;
}

}  // namespace piecefs
