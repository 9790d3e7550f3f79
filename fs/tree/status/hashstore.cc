#include <algorithm>

#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

// From hashstore/ through SATELLITE, s0 and XX.
constexpr int kLogDepth = 3;

bool has_filled_log(const File& directory, int depth) {
  return std::ranges::any_of(directory.list(), [&](const DirectoryEntry& entry) {
    if (depth == 0 ? !entry.name.starts_with("log-") : !S_ISDIR(entry.type)) return false;
    const File found = directory.find_below(entry.name, O_PATH);
    return found && (depth == 0 ? found.size() > 0 : has_filled_log(found, depth - 1));
  });
}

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
    status.has_pieces = has_filled_log(hashstore, kLogDepth);
    const File meta = hashstore.find_below("meta", O_PATH | O_DIRECTORY);
    status.switched_on = meta && has_switch_on(meta);
  } catch (const Error&) {
    // These are clients' files, and nothing that they do to them may take the status away.
  }
  return status;
}

}  // namespace piecefs
