// Writes hashstores for tests.
#pragma once

#include "tests/hashstore/sample_formats.h"
#include "tests/support/support.h"

namespace piecefs {

// kSatellite, as a hashstore spells it.
constexpr const char* kSatelliteBase58 = "12EayRS2V1kEsWESU9QMRseFhdxYxKicsiFmxrsLZHeLUtdps3S";

// A .sj1 file whose content depends only on the arguments.
std::string sample_piece(uint64_t seed, size_t content_bytes = 1000);

// An s0 or s1, with a table of the kind that grows by appending.
class SampleStore {
 public:
  explicit SampleStore(Path directory) : directory_(std::move(directory)) {}

  // Appends the piece to the log that `record` names, and returns the record with its place.
  TableRecord append(std::string_view piece, TableRecord record) const;
  // As append, and the table lists it.
  TableRecord add(std::string_view piece, const TableRecord& record);
  void list(const TableRecord& record) { slots_ += table_slot(record); }
  // As a compaction of `created_day` would, had it been followed by the records that are newer.
  void write_table(const std::string& name = "hashtbl", uint32_t created_day = 0) const;
  void write_hint(std::string_view text, const std::string& name = "hint-1") const;

  Path log_path(uint64_t log) const;

 private:
  Path directory_;
  std::string slots_;
};

}  // namespace piecefs
