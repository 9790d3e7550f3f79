#pragma once

#include "fs/store/collect/sweeper.h"
#include "util/memory_lease.h"

namespace piecefs {

// Offers the ids of the namespace's live and trashed versions, and then those that are in passing.
class ListComparison final : public Comparison {
 public:
  ListComparison(Registry& registry, Sweeper& sweeper, const Trash& trash,
                 const ComparedList& list);

  std::vector<PieceId> next_ids() override;
  void answer(std::string_view is_listed) override;
  SweepStatus sweep(const EntryCheck& entries, Duration patience) override;
  DryRun dry_run(const EntryCheck& entries) override;

 private:
  Criterion finish(const EntryCheck& entries);

  Registry& registry_;
  Sweeper& sweeper_;
  const Trash& trash_;
  const MemoryLease memory_;
  Sweep sweep_;
  const std::vector<PieceId> drafts_;
  SeqSet unoffered_;
  std::optional<std::vector<PieceId>> unoffered_in_passing_;
  std::vector<Seq> offered_;  // in the last batch
  SeqSet lacked_;
};

}  // namespace piecefs
