// Reads the rows that the blocks have in a range of keys. It touches no page that cannot have one.
#pragma once

#include "fs/store/index/row_block.h"

namespace piecefs {

class BlockCursor {
 public:
  // Whether to ask the disk for all of a block's pages in the range at once. That is a system
  // call, and saves nothing if they are in memory.
  enum class Fetch { kAhead, kOnDemand };

  BlockCursor(Database::Reader& reader, KeyRange range, Fetch fetch = Fetch::kOnDemand);

  // A row lasts until the next call.
  std::optional<Row> next();

 private:
  void open_block(std::string_view key);
  bool open_next_page();

  Database::Reader& reader_;
  const KeyRange range_;
  const Fetch fetch_;
  BlockLabel label_;
  std::optional<RowBlock> block_;
  size_t next_page_ = 0;
  size_t end_page_ = 0;
  PageReader rows_;
};

// Unchecked.
std::string_view body_of(Database::Reader& reader, const BlockLabel& label);

// Whether reading the row of that key would not have to wait for the disk.
bool is_block_row_cached(Database::Reader& reader, std::string_view key);

}  // namespace piecefs
