// The files of a node's plain directory that adopting and ejecting must know.
#pragma once

#include <string>
#include <string_view>

namespace piecefs {

// A node refuses to run without it, so it is the first to go and the last to come back.
constexpr const char* kVerificationFile = "storage-dir-verification";
// Without it in trash/, a node takes the days there for directories of pieces.
constexpr const char* kDayIndicatorFile = ".trash-uses-day-dirs-indicator";
// In the store: the adopted directory had no `directory`.
inline std::string absence_marker(std::string_view directory) {
  return "without-" + std::string(directory);
}

}  // namespace piecefs
