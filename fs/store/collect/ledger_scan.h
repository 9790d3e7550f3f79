// Tries a filter on a namespace's ledger, on all cores. Reads no name and changes nothing.
#pragma once

#include <atomic>

#include "fs/store/catalog/catalog.h"
#include "gc/filter/bloom_filter.h"

namespace piecefs {

// Which versions are old enough to be swept.
struct AgeRule {
  Time cutoff;
  // Versions from here on came after the filter, but for adopted files that were only indexed then.
  Seq seq_limit = 0;
  SeqSet altered;  // adopted files that clients have touched
  Corrections corrections;

  bool is_old(const LedgerBlock& block, size_t row) const;
};

struct ScanResult {
  Findings findings;     // about the live versions
  SeqSet garbage;        // the live versions behind findings.trashed
  SeqSet directories;    // the ids of those that hold them
  SeqSet other_matches;  // versions in the filter that are not live
};

// The result is incomplete once `cancelled` is set.
ScanResult scan_ledger(std::span<const Ledger::Extent> extents, const SeqSet& live,
                       const BloomFilter& filter, const AgeRule& age_rule,
                       const std::atomic<bool>& cancelled);

// Calls `visit(block, row)` for each member of `seqs`, in order. It may leave out those that have
// been reclaimed.
void visit_ledger(Catalog& catalog, const SeqSet& seqs,
                  const std::function<void(const LedgerBlock&, size_t row)>& visit)
    OUTSIDE_TRANSACTION;

}  // namespace piecefs
