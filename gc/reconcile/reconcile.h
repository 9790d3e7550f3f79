// Finds the pieces that SOURCE has and DEST lacks, in bounded memory. Both sides run it at once.
//
// Inventories may change meanwhile. A piece that SOURCE has throughout, and DEST at no time, is
// found all the same.
#pragma once

#include "gc/reconcile/range_digests.h"

namespace piecefs {

using EntrySink = std::function<void(std::span<const InventoryEntry>)>;

struct ReconcileSide {
  Side side = Side::kSource;
  // Gives all of this side's entries in these ranges. A large store is read once for each batch.
  std::function<void(const std::vector<CellRange>&, const EntrySink&)> scan;
  Swap swap;
  // Called on both sides after each batch, with the handles that the other side lacks, in order.
  std::function<void(std::span<const uint64_t>)> settle;
  // Must be the same on both sides.
  uint64_t batch_pieces = 1 << 22;
};

struct ReconcileTotals {
  uint64_t source_pieces = 0;
  uint64_t dest_pieces = 0;
  uint64_t filter_rounds = 0;
};

ReconcileTotals reconcile(const ReconcileSide& own);

}  // namespace piecefs
