// What one filter would do to its namespace: trash, heal, and whether that looks wrong.
#pragma once

#include <map>

#include "fs/store/collect/criterion.h"
#include "fs/store/settings.h"

namespace piecefs {

class SweepPlan {
 public:
  using SeqsBySweep = std::map<uint64_t, SeqSet, std::greater<>>;

  // Scans the ledger without the index's lock. The plan is incomplete once `cancelled` is set.
  SweepPlan(Registry& registry, const Sweep& sweep, const Criterion& criterion,
            const std::atomic<bool>& cancelled);

  // Newest sweep first.
  const SeqsBySweep& to_heal() const { return to_heal_; }
  // Those that hold garbage.
  const SeqSet& directories() const { return scan_.directories; }

  // Why a rule forbids all of it, if one does.
  std::string refusal() const;

  // Fills in the sweep's outcome as of now, and returns its garbage. Call it once.
  Selection decide(Sweep& sweep, const Settings& settings) IN_TRANSACTION;

 private:
  void spare_renewed(const AgeRule& age_rule) OUTSIDE_TRANSACTION;
  void keep_by_rule() OUTSIDE_TRANSACTION;
  // Moves `chosen` out of the garbage, and counts it under `instead`.
  void exempt(const Selection& chosen, Tally& instead);
  void count_missing(const Sweep& sweep, const FilterFile& file,
                     std::span<const PieceId> drafts) OUTSIDE_TRANSACTION;
  void weigh_matches(const Sweep& sweep) IN_TRANSACTION;

  Registry& registry_;
  Catalog& catalog_;
  const std::shared_ptr<const Rules> rules_;
  std::shared_ptr<const SeqSet> renewed_since_;
  ScanResult scan_;
  EntryCheck entries_;
  SeqsBySweep to_heal_;
  Circumstances known_;
};

}  // namespace piecefs
