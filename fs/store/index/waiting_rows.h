// Committed changes of the tables in blocks, which wait in memory until their block is rewritten.
//
// A change to a random key would cost a read and a write of its own. So a checkpoint only appends
// its changes to a log in LMDB, which mounting reads back.
#pragma once

#include "fs/store/index/database.h"

namespace piecefs {

// One thread changes it, and only absorb() and forget() change rows().
class WaitingRows {
 public:
  void load(const Database& database);

  const Changes& rows() const { return rows_; }
  // About what they take in memory.
  uint64_t memory_bytes() const;

  // Adds to `stored` what the log needs in a commit that has rewritten the blocks of `merged`, and
  // that brings the later changes `fresh`, of whichever tables.
  void log(const std::optional<KeyRange>& merged, const Changes& fresh, Changes& stored);
  // Call these after that commit, in this order. They return the rows that are no longer needed.
  Changes forget(const KeyRange& merged);
  Changes absorb(Changes& fresh, size_t most_rows);

 private:
  void replay(std::string_view segment);

  Changes rows_;
  uint64_t row_bytes_ = 0;  // of keys and values
  uint64_t first_segment_ = 0;
  uint64_t next_segment_ = 0;
  uint64_t log_bytes_ = 0;
};

}  // namespace piecefs
