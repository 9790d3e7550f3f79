// Tries a filter on a namespace's ledger, on all cores. Reads no name and changes nothing.
#pragma once

#include <atomic>

#include "fs/store/catalog/catalog.h"
#include "gc/filter/spare_readings.h"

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

// Sets a byte for each row: 1 if the filter contains it, and 0 if not. Thread-safe.
using BlockProbe = std::function<void(const LedgerBlock&, std::span<uint8_t> in_filter)>;

// The different ids that a list's entries could name, by whether its filter contains them.
struct Nameable {
  explicit Nameable(unsigned level);
  void add(const PieceId& id, bool in_filter, const SpareReadings& spares);

  DistinctIds matched;
  DistinctIds unmatched;
};

struct ScanRequest {
  SeqSet live;
  BlockProbe probe;
  AgeRule age_rule;
  // With a level, the ids of the live and the trashed versions are counted.
  std::optional<unsigned> counted_level;
  SeqSet trashed;
  SpareReadings spares;
};

struct ScanResult {
  Findings findings;     // about the live versions
  SeqSet garbage;        // the live versions behind findings.trashed
  SeqSet directories;    // the ids of those that hold them
  SeqSet other_matches;  // versions in the filter that are not live
  std::optional<Nameable> nameable;
};

// The result is incomplete once `cancelled` is set.
ScanResult scan_ledger(std::span<const Ledger::Extent> extents, const ScanRequest& request,
                       const std::atomic<bool>& cancelled);

// Calls `visit(block, row)` for each member of `seqs`, in order. It may leave out those that have
// been reclaimed.
void visit_ledger(Catalog& catalog, const SeqSet& seqs,
                  const std::function<void(const LedgerBlock&, size_t row)>& visit)
    OUTSIDE_TRANSACTION;

// With what they add up to.
Selection select_versions(Catalog& catalog, const SeqSet& seqs) OUTSIDE_TRANSACTION;

// Empty once its directory is gone.
std::optional<std::string> path_if_any(Catalog& catalog, const PieceName& name) OUTSIDE_TRANSACTION;

// As visit_ledger, with each version's path below blobs/.
void visit_paths(Catalog& catalog, const SeqSet& seqs,
                 const std::function<void(const LedgerRow&, const std::string& path)>& visit)
    OUTSIDE_TRANSACTION;

}  // namespace piecefs
