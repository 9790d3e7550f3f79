// Which versions a client may have touched since some time.
//
// Touching renews the upload time in the name's row, but a sweep reads only the ledger. So the
// latest renewal is also kept for each run of 4,096 seqs, and a sweep looks up only the altered
// versions of the runs that were renewed after its cutoff.
#pragma once

#include <memory>

#include "fs/store/catalog/seq_set.h"
#include "fs/store/catalog/timeline.h"

namespace piecefs {

class Renewals {
 public:
  explicit Renewals(Index& index);

  void note(Seq seq, Time now) IN_WRITE_TRANSACTION;
  // Those of `seqs` that may have been renewed at `cutoff` or later.
  SeqSet suspects_among(const SeqSet& seqs, Time cutoff,
                        const Corrections& corrections) const IN_TRANSACTION;
  // Gathers the versions that are renewed while it lives. Reading it needs a transaction.
  std::shared_ptr<const SeqSet> watch() IN_TRANSACTION;

 private:
  Index& index_;
  std::map<uint64_t, Time> latest_by_run_ UNDER_INDEX_LOCK;
  std::vector<std::weak_ptr<SeqSet>> watchers_ UNDER_INDEX_LOCK;
};

}  // namespace piecefs
