// The files that adopting and ejecting must both know.
#pragma once

#include <string>
#include <string_view>

#include "fs/store/base/layout.h"

namespace piecefs {

// A node refuses to run without it, so it is the first to go and the last to come back.
constexpr const char* kVerificationFile = "storage-dir-verification";
// Without it in trash/, a node takes the days there for directories of pieces.
constexpr const char* kDayIndicatorFile = ".trash-uses-day-dirs-indicator";
// In the store: the adopted directory had no `directory`.
inline std::string absence_marker(std::string_view directory) {
  return "without-" + std::string(directory);
}

// In the store: the namespace that the whole adopted directory became.
constexpr const char* kAdoptedNamespaceFile = "adopted-namespace";
inline std::optional<std::string> adopted_namespace(const File& store_root) {
  const File file = store_root.find_below(kAdoptedNamespaceFile, O_RDONLY);
  return file ? std::optional(file.read_all()) : std::nullopt;
}

// Whether an entry at the top of the directory belongs to the store or to the filesystem.
inline bool stays_in_place(std::string_view name) {
  return name == kStoreDirectory || name == kUnfinishedDirectory || name == kDiscardedDirectory ||
         name == "lost+found";
}

}  // namespace piecefs
