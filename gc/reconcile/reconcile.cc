#include "gc/reconcile/reconcile.h"

#include <optional>

#include "gc/reconcile/filter_rounds.h"

namespace piecefs {

ReconcileTotals reconcile(const ReconcileSide& own) {
  std::vector<RangeDigest> cells(kCells);
  // An inventory that is no larger than a batch is kept, and so read only once.
  std::optional<std::vector<InventoryEntry>> kept(std::in_place);
  kept->reserve(own.batch_pieces);
  own.scan({CellRange()}, [&](std::span<const InventoryEntry> entries) {
    for (const InventoryEntry& at : entries) cells[cell_of(at.fingerprint)].add(at.fingerprint);
    if (kept && kept->size() + entries.size() > own.batch_pieces) kept.reset();
    if (kept) kept->insert(kept->end(), entries.begin(), entries.end());
  });

  const RangeComparison comparison = compare_ranges(own.side, cells, own.swap, own.batch_pieces);
  ReconcileTotals totals{comparison.source_pieces, comparison.dest_pieces};
  for (const std::vector<CellRange>& ranges : comparison.batches) {
    const CellSet wanted(ranges);
    std::vector<InventoryEntry> batch;
    batch.reserve(own.batch_pieces);
    const EntrySink gather = [&](std::span<const InventoryEntry> entries) {
      for (const InventoryEntry& entry : entries) {
        if (wanted.covers(entry.fingerprint)) batch.push_back(entry);
      }
    };
    kept ? gather(*kept) : own.scan(ranges, gather);
    const Unshared unshared = find_unshared(ranges, std::move(batch), own.swap);
    totals.filter_rounds += unshared.rounds;
    own.settle(unshared.handles);
  }
  return totals;
}

}  // namespace piecefs
