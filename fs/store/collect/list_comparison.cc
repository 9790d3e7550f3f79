#include "fs/store/collect/list_comparison.h"

#include <utility>

#include "fs/store/collect/fates.h"

namespace piecefs {
namespace {

constexpr size_t kIdsPerOffer = 65'536;
// An estimate: two sets of seqs, and a batch with its copy on the way out.
constexpr uint64_t kComparisonBytes = 16 * kMiB;

}  // namespace

ListComparison::ListComparison(Registry& registry, Sweeper& sweeper, const Trash& trash,
                               const ComparedList& list)
    : registry_(registry),
      sweeper_(sweeper),
      trash_(trash),
      memory_(kComparisonBytes),
      sweep_(sweeper.prepare(list)),
      drafts_(ids_of_drafts(registry, list.namespace_name)) {
  const std::lock_guard no_rename(registry.directory_rename_mutex);
  const ReadTransaction transaction(registry_.catalog.index);
  unoffered_ = registry_.catalog.kept().of_namespace(namespace_number(sweep_.filter.seq_limit));
}

std::vector<PieceId> ListComparison::next_ids() {
  offered_.clear();
  std::vector<PieceId> ids;
  while (ids.empty() && !unoffered_.empty()) {
    visit_ledger(registry_.catalog, unoffered_.take_front(kIdsPerOffer),
                 [&](const LedgerBlock& block, size_t row) {
                   offered_.push_back(block.seq(row));
                   ids.push_back(block.ids()[row]);
                 });
  }
  if (!ids.empty()) return ids;
  if (!unoffered_in_passing_) {
    unoffered_in_passing_ = ids_deleted_since(registry_.catalog, sweep_);
    unoffered_in_passing_->insert(unoffered_in_passing_->end(), drafts_.begin(), drafts_.end());
  }
  std::vector<PieceId>& rest = *unoffered_in_passing_;
  const size_t kept = rest.size() - std::min(rest.size(), kIdsPerOffer);
  ids.assign(rest.begin() + kept, rest.end());
  rest.resize(kept);
  return ids;
}

void ListComparison::answer(std::string_view is_listed) {
  if (offered_.empty()) return;
  if (is_listed.size() != offered_.size()) fail(EINVAL, "the answer does not fit the ids");
  SeqSet::Inserter lacked(lacked_);
  for (size_t at = 0; at < offered_.size(); ++at) {
    if (is_listed[at] == 0) lacked.insert(offered_[at]);
  }
}

Criterion ListComparison::finish(const EntryCheck& entries) {
  sweep_.entries = entries;
  return Criterion::lacking(std::exchange(lacked_, {}));
}

SweepStatus ListComparison::sweep(const EntryCheck& entries, Duration patience) {
  const Criterion criterion = finish(entries);
  return trash_.status_of(sweeper_.submit(sweep_, criterion, patience));
}

DryRun ListComparison::dry_run(const EntryCheck& entries) {
  const Criterion criterion = finish(entries);
  Sweeper::Trial trial = sweeper_.dry_run(sweep_, criterion);
  return {trash_.status_of(trial.sweep),
          list_versions(registry_.catalog, std::move(trial.garbage))};
}

}  // namespace piecefs
