#include "fs/store/catalog/sweeps.h"

#include <algorithm>

#include "fs/store/codec.h"

namespace piecefs {
namespace {

constexpr size_t kSweepsKept = 1000;

std::string sweep_key(uint64_t number) { return key_in(Table::kSweeps, encode(number)); }

}  // namespace

Sweeps::Sweeps(Index& index) : index_(index) {
  index.for_each(Table::kSweeps, [&](const Row& row) {
    const auto sweep = decode<Sweep>(row.value);
    all_[sweep.number] = sweep;
    if (sweep.in_trash.pieces > 0) trashed_ |= *open_versions(sweep.number);
  });
}

StoredSeqSet& Sweeps::open_versions(uint64_t number) {
  return versions_.try_emplace(number, index_, fmt::format("sweep {}", number)).first->second;
}

Sweep& Sweeps::at(uint64_t number) {
  const auto found = all_.find(number);
  if (found == all_.end()) fail(ENOENT, "there is no sweep {}", number);
  return found->second;
}

Sweep* Sweeps::holding(Seq seq) {
  if (!trashed_.contains(seq)) return nullptr;
  for (const auto& [number, versions] : versions_) {
    if (versions->contains(seq)) return &at(number);
  }
  return nullptr;
}

const SeqSet& Sweeps::versions_of(const Sweep& sweep) const {
  static const SeqSet none;
  const auto found = versions_.find(sweep.number);
  return found == versions_.end() ? none : *found->second;
}

Sweep& Sweeps::add(Sweep sweep) {
  sweep.number = all_.empty() ? 1 : all_.rbegin()->first + 1;
  const auto finished = std::ranges::find_if(all_, [](const auto& entry) {
    return !entry.second.stands() && entry.second.in_trash.pieces == 0;
  });
  if (all_.size() >= kSweepsKept && finished != all_.end()) {
    index_.erase(sweep_key(finished->first));
    all_.erase(finished);
  }
  save(sweep);
  return all_[sweep.number] = sweep;
}

Sweep& Sweeps::of_renames(const std::string& namespace_name, const std::string& day) {
  const auto same = std::find_if(all_.rbegin(), all_.rend(), [&](const auto& entry) {
    const Sweep& sweep = entry.second;
    return sweep.by_rename && sweep.state != SweepState::kHeld && sweep.day == day &&
           sweep.namespace_name == namespace_name;
  });
  Sweep& sweep = same != all_.rend()
                     ? same->second
                     : add({.namespace_name = namespace_name, .by_rename = true, .day = day});
  sweep.state = SweepState::kTrashed;
  return sweep;
}

Sweep& Sweeps::held_for(const std::string& cause, const std::string& namespace_name,
                        const std::string& day) {
  for (auto& [number, sweep] : all_) {
    const bool same_place = sweep.namespace_name == namespace_name && sweep.day == day;
    if (same_place && sweep.state == SweepState::kHeld && sweep.cause == cause) return sweep;
  }
  return add({.namespace_name = namespace_name,
              .state = SweepState::kHeld,
              .by_rename = true,
              .day = day,
              .cause = cause});
}

void Sweeps::save(const Sweep& sweep) { index_.put(sweep_key(sweep.number), encode(sweep)); }

void Sweeps::add_versions(Sweep& sweep, const SeqSet& seqs, const Tally& tally) {
  if (!seqs.empty()) open_versions(sweep.number).add(seqs);
  trashed_ |= seqs;
  sweep.in_trash += tally;
  save(sweep);
}

void Sweeps::remove_versions(Sweep& sweep, const SeqSet& seqs, const Tally& tally) {
  StoredSeqSet& versions = open_versions(sweep.number);
  versions.remove(seqs);
  trashed_ -= seqs;
  if (versions->empty()) versions_.erase(sweep.number);
  sweep.in_trash -= tally;
  save(sweep);
}

}  // namespace piecefs
