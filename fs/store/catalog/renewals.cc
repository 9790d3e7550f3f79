#include "fs/store/catalog/renewals.h"

#include "fs/store/codec.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

constexpr uint64_t kSeqsPerRun = 4096;

}  // namespace

Renewals::Renewals(Index& index) : index_(index) {
  index.warm(KeyRange::under(key_in(Table::kRenewals)), SIZE_MAX);
  index.for_each(Table::kRenewals, [&](const Row& row) IN_TRANSACTION {
    latest_by_run_[load_sortable(row.key.data())] = decode<Time>(row.value);
  });
}

void Renewals::note(Seq seq, Time now) {
  Time& latest = latest_by_run_[seq / kSeqsPerRun];
  latest = std::max(latest, now);
  index_.put(key_in(Table::kRenewals, sortable(seq / kSeqsPerRun)), encode(latest));
  for (const auto& watcher : watchers_) {
    if (const auto renewed = watcher.lock()) renewed->insert(seq);
  }
}

SeqSet Renewals::suspects_among(const SeqSet& seqs, Time cutoff,
                                const Corrections& corrections) const {
  // A correction may have put an earlier stamp after the latest.
  const bool is_in_order = corrections.jumps.empty() && corrections.plausible_since < cutoff;
  SeqSet suspects;
  SeqSet::Inserter inserter(suspects);
  seqs.for_each([&](Seq seq) IN_TRANSACTION {
    const auto run = latest_by_run_.find(seq / kSeqsPerRun);
    if (run == latest_by_run_.end()) return;
    if (!is_in_order || corrections.apply(run->second) >= cutoff) inserter.insert(seq);
  });
  return suspects;
}

std::shared_ptr<const SeqSet> Renewals::watch() {
  std::erase_if(watchers_, [](const auto& watcher) { return watcher.expired(); });
  auto renewed = std::make_shared<SeqSet>();
  watchers_.push_back(renewed);
  return renewed;
}

}  // namespace piecefs
