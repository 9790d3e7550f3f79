// The index's tables. A key's first byte names its table.
#pragma once

#include <string>
#include <string_view>

namespace piecefs {

enum class Table : char {
  // Each of these rows is one of LMDB's.
  kBlockLabels = 'A',
  kCounters = 'C',
  kClockTrust = 'E',
  kCheckpoint = 'J',
  kTimeline = 'K',
  kLedger = 'L',
  kMigration = 'M',
  kBlockBodies = 'R',
  kSweeps = 'S',
  kNamespaces = 'T',
  kUploads = 'U',
  kScrub = 'V',
  kWaitingLog = 'W',
  // These grow with the number of pieces and change at random, so they are kept in blocks.
  kBitmaps = 'b',
  kDirectories = 'c',
  kDirectoryIds = 'd',
  kNames = 'n',
  kRenewals = 'r',
  kSums = 's',
};

inline std::string key_in(Table table, std::string_view rest = {}) {
  return std::string(1, static_cast<char>(table)).append(rest);
}

inline bool is_in(Table table, std::string_view key) {
  return key.starts_with(static_cast<char>(table));
}

inline bool is_kept_in_blocks(std::string_view key) { return key >= "a"; }

}  // namespace piecefs
