// The index's tables. A key's first byte names its table.
#pragma once

#include <string>
#include <string_view>

namespace piecefs {

enum class Table : char {
  kBitmaps = 'B',
  kCounters = 'C',
  kDirectories = 'D',
  kClockTrust = 'E',
  kCheckpoint = 'J',
  kTimeline = 'K',
  kLedger = 'L',
  kNames = 'N',
  kPruning = 'P',
  kSweeps = 'S',
  kNamespaces = 'T',
  kUploads = 'U',
};

inline std::string key_in(Table table, std::string_view rest = {}) {
  return std::string(1, static_cast<char>(table)).append(rest);
}

}  // namespace piecefs
