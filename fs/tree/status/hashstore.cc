#include <algorithm>

#include "fs/admin/spill/node_entries.h"
#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

// A node also stores these files with every switch in them off.
bool has_switch_on(const File& meta) {
  return std::ranges::any_of(meta.list(), [&](const DirectoryEntry& entry) {
    if (!entry.name.ends_with(".migrate") && !entry.name.ends_with(".migrate_chore")) return false;
    return S_ISREG(entry.type) &&
           meta.open_below(entry.name, O_RDONLY | O_NONBLOCK).read_all(kKiB).find("true") !=
               std::string::npos;
  });
}

}  // namespace

HashstoreStatus inspect_hashstore(const File& ordinary_files) {
  HashstoreStatus status;
  try {
    const File hashstore = ordinary_files.find_below("hashstore", O_PATH | O_DIRECTORY);
    if (!hashstore) return status;
    status.has_pieces = has_filled_log(hashstore);
    const File meta = hashstore.find_below("meta", O_PATH | O_DIRECTORY);
    status.switched_on = meta && has_switch_on(meta);
  } catch (const Error&) {
    // These are clients' files, and nothing that they do to them may take the status away.
  }
  return status;
}

}  // namespace piecefs
