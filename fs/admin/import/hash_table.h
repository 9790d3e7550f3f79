// The table of one store of a Storj hashstore, which says where in the logs each piece lies.
//
// A table of 50 million pieces does not fit in a node's memory, and a full disk has no room to sort
// it. So it is read many times over, for one batch of logs each time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "gc/piece_id.h"
#include "gc/sweep/findings.h"
#include "util/file.h"

namespace piecefs {

constexpr size_t kTableHeaderBytes = 4096;
constexpr size_t kTableSlotBytes = 64;

// Days count from 1970.
struct TableRecord {
  PieceId id{};
  uint64_t log = 0;
  uint64_t offset = 0;
  uint32_t length = 0;  // the content and the header after it
  uint32_t created_day = 0;
  uint32_t expiry_day = 0;  // its last day, or 0 for none
  bool trashed = false;
};

// Empty for a slot that fails its checksum.
std::optional<TableRecord> decode_table_record(std::string_view slot);

class HashTable {
 public:
  static constexpr size_t kBatchRecords = 1 << 20;  // 64 MiB
  using Logs = std::map<uint64_t, Tally>;           // by number
  using LogVisitor = std::function<void(uint64_t log, std::span<const TableRecord>)>;

  // Stands in for a table that is lost: it lists nothing, and is not whole.
  HashTable() = default;
  // Refuses a table whose header is damaged, whose kind is unknown, or that is cut short.
  explicit HashTable(File file, size_t batch_records = kBatchRecords);

  const std::string& name() const { return file_.name(); }
  // What each log holds, less the records that a later one replaced.
  const Logs& logs() const { return logs_; }
  // Differs between any two states of the table.
  uint64_t fingerprint() const { return fingerprint_; }
  // The day of the compaction that wrote it, or on which its store was made.
  uint32_t created_day() const { return created_day_; }
  // The last day on which the table is known to have been written.
  uint32_t last_day() const { return last_day_; }
  // Slots that show that they have lost a record. A node takes them for empty.
  uint64_t garbled_slots() const { return garbled_slots_; }
  bool is_whole() const { return file_ && garbled_slots_ == 0; }

  // Visits `wanted`, which are some of logs(), in order, each with its records in order of offset.
  void for_each_log(const Logs& wanted, const LogVisitor& visit) const;
  // Reads the whole table once, for the record that counts of each id.
  void for_each_listed(const std::function<void(const TableRecord&)>& visit) const;

 private:
  void read_header();
  void find_records();
  void drop_replaced(uint64_t part, uint64_t parts);
  void for_each_slot(const auto& visit) const;
  void for_each_record(const auto& visit) const;

  File file_;
  size_t batch_records_ = kBatchRecords;
  bool appends_ = false;      // one kind grows by appending, and the other has a fixed size
  std::vector<bool> counts_;  // by slot: it has a record, and no later one has the same id
  uint64_t records_ = 0;
  Logs logs_;
  uint64_t fingerprint_ = 0;
  uint32_t created_day_ = 0;
  uint32_t last_day_ = 0;
  uint64_t garbled_slots_ = 0;
};

}  // namespace piecefs
