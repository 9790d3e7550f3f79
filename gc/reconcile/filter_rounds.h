// The second step of a reconciliation: finds the very pieces that only one side has.
//
// Each side sets aside what the other's filter denies. A false positive hides a piece, but leaves
// the digests of what remains unequal, so such a range gets another round with a new seed.
#pragma once

#include "gc/reconcile/range_digests.h"

namespace piecefs {

struct Unshared {
  std::vector<uint64_t> handles;  // of this side's entries that the other lacks, in order
  uint64_t rounds = 0;
};

// `entries` are all that this side has in `ranges`, which are in order.
Unshared find_unshared(std::span<const CellRange> ranges, std::vector<InventoryEntry> entries,
                       const Swap& swap);

}  // namespace piecefs
