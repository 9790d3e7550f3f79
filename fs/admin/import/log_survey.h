// Accounts for every byte of a store's logs: which pieces the table lists, which it may have lost,
// and what is damaged. Changes nothing.
//
// A piece leaves a table only when a compaction writes the next table. So a piece that the table
// lacks is dead only if the hint vouches for its log, the table is whole and knows that log, and
// the piece is no newer than the table. Any other is a stray, and may be live.
#pragma once

#include <functional>
#include <set>

#include "fs/admin/import/hashstore.h"

namespace piecefs {

struct StrayPiece {
  TableRecord record;                 // as the log has it
  std::optional<TableRecord> listed;  // the table's record of another copy
};

struct LogSurvey {
  uint64_t number = 0;
  std::vector<TableRecord> listed;  // in order of offset
  std::vector<StrayPiece> strays;   // likewise
  std::vector<std::string> faults;  // reasons to think that the log holds more than these
};

// Visits each of `numbers` once, whether or not its file exists. The visitor may delete that log.
// Logs with strays wait until they fill `batch_bytes` of memory, to share one reading of the table.
void survey_logs(const LogStore& store, const std::set<uint64_t>& numbers,
                 const std::function<void(const LogSurvey&)>& visit,
                 size_t batch_bytes = HashTable::kBatchRecords * sizeof(TableRecord));

}  // namespace piecefs
