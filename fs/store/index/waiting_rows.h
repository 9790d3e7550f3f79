// Committed changes of the tables in blocks, which wait in memory until their block is rewritten.
//
// A change to a random key would cost a read and a write of its own. So a checkpoint only appends
// its changes to a log in LMDB, which mounting reads back.
#pragma once

#include "fs/store/index/block_cursor.h"
#include "fs/store/index/packed_rows.h"

namespace piecefs {

// One thread changes it, and only absorb() and forget() change rows().
class WaitingRows {
 public:
  void load(const Database& database);

  // An empty value erases its row.
  const PackedRows& rows() const { return rows_; }

  // Whether the log has grown so long that the next commit writes it anew.
  bool is_log_overgrown() const;
  // Adds to `stored` what the log needs in a commit that has rewritten the blocks of `merged`, and
  // that brings the later changes `fresh`, of whichever tables.
  void log(const std::optional<KeyRange>& merged, const Changes& fresh, Changes& stored);
  // Call these after that commit, in this order. The second returns what it has taken from `fresh`.
  void forget(const KeyRange& merged) { rows_.erase(merged); }
  Changes absorb(Changes& fresh, size_t most_rows);

 private:
  void replay(std::string_view segment);

  PackedRows rows_;
  uint64_t first_segment_ = 0;
  uint64_t next_segment_ = 0;
  uint64_t log_bytes_ = 0;
};

// Reads the rows that the blocks have in a range of keys, as the waiting rows make them.
class CommittedCursor {
 public:
  CommittedCursor(Database::Reader& reader, const WaitingRows& waiting, const KeyRange& range);

  // A row lasts until the next call.
  std::optional<Row> next();

 private:
  void advance_waiting();

  const std::string end_;
  BlockCursor stored_rows_;
  PackedRows::Cursor waiting_rows_;
  std::optional<Row> stored_;
  std::optional<Row> waiting_;
  bool stored_is_spent_ = true;
};

}  // namespace piecefs
