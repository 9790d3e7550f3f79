// Rewrites the blocks for which most rows wait, so that each long read and write serves many.
#pragma once

#include <span>

#include "fs/store/index/waiting_rows.h"

namespace piecefs {

// Drops from these rows what is no longer needed. It may shorten a value, or empty it to drop the
// row.
using RowPruner = std::function<void(std::span<std::pair<std::string, std::string>> rows)>;

struct BlockMerge {
  std::optional<KeyRange> range;  // whose waiting rows are in the new blocks
  Changes stored;                 // what to commit
};

uint64_t count_blocks(const Database& database);
// For a few neighbouring blocks.
BlockMerge plan_merge(const Database& database, const WaitingRows& waiting, const RowPruner& prune);

}  // namespace piecefs
