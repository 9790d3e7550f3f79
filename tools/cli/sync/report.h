// What a sync found and did.
#pragma once

#include <optional>

#include "gc/reconcile/reconcile.h"
#include "tools/cli/command_line.h"
#include "tools/cli/sync/protocol.h"

namespace piecefs {

struct SyncReport {
  struct Problem {
    std::string path;
    OfferOutcome outcome;
  };

  // Returns a line that names the problem, if it is one.
  std::optional<std::string> add(const Offer& offer, const OfferOutcome& outcome);

  std::string as_text() const;
  std::string as_json() const;
  ExitCode exit_code() const;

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
