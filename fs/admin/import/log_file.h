// Reads one log of a hashstore, without its table.
//
// A log is a row of pieces. Each is its content, its header and then its own table record, so only
// a reader that starts at the end knows where a piece begins.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fs/admin/import/hash_table.h"

namespace piecefs {

// The bytes from `begin` up to `end`.
struct LogRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool operator==(const LogRange&) const = default;
};

// Where a piece lies, with the record after it.
inline LogRange range_of(const TableRecord& record) {
  return {record.offset, record.offset + record.length + kTableSlotBytes};
}

// Each byte of the log is in the range of one record, or in one gap. Both are in order of offset.
struct LogScan {
  std::vector<TableRecord> records;
  std::vector<LogRange> gaps;
  std::optional<std::string> read_error;  // a block that cannot be read may hide records
};

// Goes backwards from record to record, and byte by byte past damage. Checks no piece's hash.
LogScan scan_log(const File& log);

// The record that ends the log, if that is whole and can be read.
std::optional<TableRecord> last_log_record(const File& log);

// Fills `bytes` as a .sj1 file that passes its hash, or says why it cannot. `log` may be empty.
std::optional<std::string> read_log_piece(const File& log, const TableRecord& record,
                                          std::string& bytes);

}  // namespace piecefs
