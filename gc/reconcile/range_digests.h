// The first step of a reconciliation: narrows the differences down to small ranges.
#pragma once

#include <functional>

#include "gc/reconcile/fingerprint.h"

namespace piecefs {

// Gives the other side a message, and returns the one that it sent at the same step. Both sides
// run the same code on the same messages, so neither has to say which step that is.
using Swap = std::function<std::string(std::string_view)>;

enum class Side { kSource, kDest };

// Of a set of fingerprints, in any order.
struct RangeDigest {
  uint64_t count = 0;
  uint64_t sum = 0;

  void add(Fingerprint fingerprint) { *this += {1, fingerprint}; }
  void operator+=(const RangeDigest& other) {
    count += other.count;
    sum += other.sum;
  }
  bool operator==(const RangeDigest&) const = default;
};

// The other side's digests of the same ranges. EPROTO if it sends another number of them.
std::vector<RangeDigest> swap_digests(const Swap& swap, const std::vector<RangeDigest>& mine);

struct RangeComparison {
  uint64_t source_pieces = 0;
  uint64_t dest_pieces = 0;
  // The ranges in which DEST may lack something. Each batch is in order.
  std::vector<std::vector<CellRange>> batches;
};

// `cells` has a digest for each cell. Neither side has over `batch_pieces` in a batch, unless that
// is a single cell.
RangeComparison compare_ranges(Side side, const std::vector<RangeDigest>& cells, const Swap& swap,
                               uint64_t batch_pieces);

}  // namespace piecefs
