// What a sync found and did.
#pragma once

#include <optional>

#include "fs/sync/protocol.h"
#include "gc/reconcile/reconcile.h"
#include "gc/sweep/findings.h"

namespace piecefs {

struct SyncReport {
  struct Problem {
    std::string path;
    OfferOutcome outcome;
  };

  // Returns a line that names the problem, if it is one.
  std::optional<std::string> add(const Offer& offer, const OfferOutcome& outcome);

  bool dry_run = false;
  ReconcileTotals totals;
  Tally copied;
  Tally trashed;  // in DEST, and so left alone
  Tally differing;
  Tally failed;
  std::vector<Problem> first_problems;
  uint64_t overhead_bytes = 0;  // all that was exchanged, but the pieces' content
};

}  // namespace piecefs
