#include "fs/admin/adoption/entry_checks.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <array>

#include "fs/admin/adoption/node_directory.h"
#include "fs/store/names.h"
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

class EntryChecks {
 public:
  EntryChecks(const File& top, const AdoptOptions& options) : top_(top), options_(options) {}

  // A node has its satellites' directories at the second level.
  void check_upper(const File& directory, int levels_above_satellites) const {
    check_entry(directory, ".");
    for (const DirectoryEntry& entry : directory.list()) {
      if (!S_ISDIR(entry.type)) {
        check_entry(directory, entry.name);
      } else if (levels_above_satellites == 0) {
        check_below(directory, entry.name);
      } else if (!stays_in_place(entry.name)) {
        check_upper(directory.open_below(entry.name, kListable), levels_above_satellites - 1);
      }
    }
  }

 private:
  void check_below(const File& parent, const std::string& name) const {
    const size_t most = is_satellite(name) ? kSampledFilesOfSatellite : SIZE_MAX;
    size_t files = 0;
    TreeWalk walk(parent, name);
    while (const auto batch = walk.next()) {
      check_entry(*batch->directory, ".");
      for (const DirectoryEntry& entry : batch->entries) {
        check_entry(*batch->directory, entry.name);
        if (++files == most) return;
      }
    }
  }

  void check_entry(const File& directory, const std::string& name) const {
    const size_t path_bytes = options_.namespace_name.value_or("").size() +
                              directory.name().size() - top_.name().size() + 1 + name.size();
    if (path_bytes > kLongestPathBytes) {
      fail(ENAMETOOLONG, "a piece's path is at most {} bytes, which is too few for {}/{}",
           kLongestPathBytes, directory.name(), name);
    }
    if (!options_.hide_xattrs) refuse_xattrs_of(directory, name);
  }

  const File& top_;
  const AdoptOptions& options_;
};

}  // namespace

void check_adoptable_entries(const File& top, const AdoptOptions& options) {
  EntryChecks(top, options).check_upper(top, 1);
}

}  // namespace piecefs
