#include "fs/admin/adoption/xattrs.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <array>

#include "fs/admin/adoption/node_directory.h"
#include "gc/namespace_name.h"
#include "util/directory.h"
#include "util/tree_walk.h"

namespace piecefs {
namespace {

// Looking at all of a node's pieces would keep it stopped for hours. It sets no attributes itself,
// so any that it has are on every file.
constexpr size_t kSampledFilesOfSatellite = 100;

// The system gives these to every file, and no application reads them.
bool is_systems_own(std::string_view attribute) {
  return attribute == "security.selinux" || attribute.starts_with("btrfs.");
}

void refuse_xattrs_of(const File& directory, const std::string& name) {
  static thread_local std::array<char, XATTR_LIST_MAX> list;
  const std::string path = fmt::format("{}/{}", directory.proc_path(), name);
  const ssize_t length = llistxattr(path.c_str(), list.data(), list.size());
  if (length < 0 && errno == ENOTSUP) return;
  check(length, "cannot examine {}/{}", directory.name(), name);
  for (std::string_view rest(list.data(), length); !rest.empty();) {
    const std::string_view attribute = rest.data();
    rest.remove_prefix(attribute.size() + 1);
    if (is_systems_own(attribute)) continue;
    fail(EOPNOTSUPP,
         "{}/{} has the extended attribute {}, and a mount shows none and enforces no ACL; if "
         "nothing needs them, add --hide-xattrs",
         directory.name(), name, attribute);
  }
}

void refuse_xattrs_below(const File& parent, const std::string& name) {
  const size_t most = is_satellite(name) ? kSampledFilesOfSatellite : SIZE_MAX;
  size_t files = 0;
  TreeWalk walk(parent, name);
  while (const auto batch = walk.next()) {
    refuse_xattrs_of(*batch->directory, ".");
    for (const DirectoryEntry& entry : batch->entries) {
      refuse_xattrs_of(*batch->directory, entry.name);
      if (++files == most) return;
    }
  }
}

// A node has its satellites' directories at the second level.
void refuse_xattrs_in(const File& directory, int levels_above_satellites) {
  refuse_xattrs_of(directory, ".");
  for (const DirectoryEntry& entry : directory.list()) {
    if (!S_ISDIR(entry.type)) {
      refuse_xattrs_of(directory, entry.name);
    } else if (levels_above_satellites == 0) {
      refuse_xattrs_below(directory, entry.name);
    } else if (!stays_in_place(entry.name)) {
      refuse_xattrs_in(directory.open_below(entry.name, kListable), levels_above_satellites - 1);
    }
  }
}

}  // namespace

void refuse_xattrs(const File& top) { refuse_xattrs_in(top, 1); }

}  // namespace piecefs
