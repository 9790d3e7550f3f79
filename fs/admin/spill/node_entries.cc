#include "fs/admin/spill/node_entries.h"

#include <fnmatch.h>

#include <algorithm>

#include "fs/admin/adoption/node_directory.h"
#include "fs/store/base/guards.h"
#include "fs/store/base/layout.h"
#include "gc/namespace_name.h"
#include "util/directory.h"

namespace piecefs {
namespace {

// What a node, piecefs or mkfs makes at the top of a mount point, apart from spill.
constexpr std::array kExpectedPatterns{
    "blobs", "trash",    "temp",    "hashstore", "piece_expirations", "retain",       "write-test*",
    "*.db*", ".control", ".status", ".trash",    "lost+found",        kStoreDirectory};

bool is_expected(const std::string& name) {
  const auto matches = [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; };
  return name_before_spill(name) || std::ranges::any_of(kExpectedPatterns, matches);
}

bool is_nodes_trash(const File& trash) {
  return std::ranges::all_of(trash.list(), [](const DirectoryEntry& entry) {
    return S_ISDIR(entry.type) ? is_satellite(entry.name) : entry.name == kDayIndicatorFile;
  });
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
    if (!is_expected(entry.name)) return entry.name;
  }
  // People have directories of that name too, so without pieces beside it only its shape tells.
  if (has_filled_directory(bare, "blobs") || !has_directory(bare, "trash")) return std::nullopt;
  if (is_nodes_trash(bare.open_below("trash", kListable))) return std::nullopt;
  return "trash";
}

bool has_filled_log(const File& hashstore) {
  return std::ranges::any_of(hashstore.list(), [&](const DirectoryEntry& entry) {
    if (S_ISDIR(entry.type)) return has_filled_log(hashstore.open_below(entry.name, kListable));
    if (!entry.name.starts_with("log-")) return false;
    const auto status = examine(hashstore, entry.name);
    return status && status->st_size > 0;
  });
}

bool may_hold_uploads(const File& bare, const DirectoryEntry& entry) {
  const std::string name = name_before_spill(entry.name).value_or(entry.name);
  if (!S_ISDIR(entry.type) || std::ranges::count(kGuardedNames, name) == 0) return false;
  return name != "hashstore" || has_filled_log(bare.open_below(entry.name, kListable));
}

}  // namespace piecefs
