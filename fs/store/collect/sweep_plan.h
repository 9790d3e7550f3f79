// What one filter would do to its namespace: trash, heal, and whether that looks wrong.
#pragma once

#include <map>

#include "fs/store/collect/ledger_scan.h"
#include "fs/store/pieces/registry.h"
#include "fs/store/settings.h"

namespace piecefs {

class SweepPlan {
 public:
  using SeqsBySweep = std::map<uint64_t, SeqSet, std::greater<>>;

  // Scans the ledger without the index's lock. The plan is incomplete once `cancelled` is set.
  SweepPlan(Registry& registry, const Sweep& sweep, const BloomFilter& filter,
            const std::atomic<bool>& cancelled);

  // Newest sweep first.
  const SeqsBySweep& to_heal() const { return to_heal_; }
  // Those that hold garbage.
  const SeqSet& directories() const { return scan_.directories; }

  // Fills in the sweep's outcome as of now, and returns its garbage. Call it once.
  Selection decide(Sweep& sweep, const Settings& settings) IN_TRANSACTION;

 private:
  void weigh_matches(const Sweep& sweep) IN_TRANSACTION;

  Registry& registry_;
  Catalog& catalog_;
  ScanResult scan_;
  SeqsBySweep to_heal_;
  Circumstances known_;
};

}  // namespace piecefs
