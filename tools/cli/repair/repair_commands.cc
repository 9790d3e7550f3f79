#include "tools/cli/repair/repair_commands.h"

#include <filesystem>

#include "fs/daemon/mount_path.h"
#include "fs/store/places.h"

namespace piecefs {

void add_repair_commands(Command piecefs) {
  add_verify(piecefs);
  add_rebuild(piecefs);
}

std::optional<MountEntry> mount_of(const std::string& path) {
  std::error_code ignored;
  const bool is_store = std::filesystem::exists(path + "/" + kStoreDirectory, ignored);
  const auto place = is_store ? std::nullopt : MountPath::find(path);
  const std::string wanted = place ? place->mount : real_path(path);
  for (const MountEntry& mount : piecefs_mounts()) {
    if ((mount.store == wanted || mount.mount_point == wanted) && mount.connected()) return mount;
  }
  return std::nullopt;
}

}  // namespace piecefs
