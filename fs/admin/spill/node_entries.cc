#include "fs/admin/spill/node_entries.h"

#include <algorithm>

#include "fs/admin/adoption/node_directory.h"
#include "fs/store/base/guards.h"
#include "fs/store/base/layout.h"
#include "gc/namespace_name.h"
#include "util/directory.h"
#include "util/tree_walk.h"

namespace piecefs {
namespace {

// What an upload, piecefs or mkfs makes at the top of a mount point, apart from guards and spill.
constexpr std::array<std::string_view, 6> kExpectedNames{"temp",   ".control",   ".status",
                                                         ".trash", "lost+found", kStoreDirectory};

// Only a Storj node makes these, in blobs/, trash/ or hashstore/.
bool is_storjs(const DirectoryEntry& entry) {
  if (!S_ISDIR(entry.type)) return entry.name == kDayIndicatorFile;
  return is_satellite(entry.name) || satellite_from_base58(entry.name);
}

}  // namespace

bool has_directory(const File& parent, const std::string& name) {
  const auto status = examine(parent, name);
  return status && S_ISDIR(status->st_mode);
}

bool has_filled_directory(const File& parent, const std::string& name) {
  return has_directory(parent, name) && !parent.open_below(name, kListable).list().empty();
}

std::optional<std::string> find_users_entry(const File& bare) {
  for (const DirectoryEntry& entry : bare.list()) {
    const std::string name = name_before_spill(entry.name).value_or(entry.name);
    const bool is_expected =
        std::ranges::contains(kGuardedNames, name) || std::ranges::contains(kExpectedNames, name);
    if (!is_expected) return entry.name;
  }
  return std::nullopt;
}

Maker find_maker(const File& bare, const std::string& name) {
  if (!has_directory(bare, name)) return Maker::kNode;
  const std::vector<DirectoryEntry> entries = bare.open_below(name, kListable).list();
  const auto is_nodes = [&](const DirectoryEntry& entry) {
    return is_storjs(entry) || (name == "hashstore" && entry.name == "meta");
  };
  if (std::ranges::all_of(entries, is_nodes)) return Maker::kNode;
  const bool is_among_users_entries = find_users_entry(bare).has_value();
  if (std::ranges::any_of(entries, is_nodes)) {
    return is_among_users_entries ? Maker::kBoth : Maker::kNode;
  }
  // Other programs' pieces have no shape, so only what is beside them tells.
  if (is_among_users_entries || name == "hashstore") return Maker::kUser;
  if (name == "blobs") return Maker::kNode;
  if (!has_directory(bare, "blobs")) return Maker::kUser;
  const File blobs = bare.open_below("blobs", kListable);
  const auto is_namespace = [&](const DirectoryEntry& entry) {
    return has_directory(blobs, entry.name);
  };
  return std::ranges::any_of(entries, is_namespace) ? Maker::kNode : Maker::kUser;
}

bool has_filled_log(const File& hashstore) {
  TreeWalk walk(hashstore, ".");
  while (const auto batch = walk.next()) {
    for (const DirectoryEntry& entry : batch->entries) {
      if (!entry.name.starts_with("log-")) continue;
      const auto status = examine(*batch->directory, entry.name);
      if (status && status->st_size > 0) return true;
    }
  }
  return false;
}

bool may_hold_uploads(const File& bare, const DirectoryEntry& entry) {
  const std::string name = name_before_spill(entry.name).value_or(entry.name);
  if (!S_ISDIR(entry.type) || !std::ranges::contains(kGuardedNames, name)) return false;
  return name != "hashstore" || has_filled_log(bare.open_below(entry.name, kListable));
}

}  // namespace piecefs
