#include "fs/store/collect/sweep_plan.h"

#include "gc/sweep/chance.h"

namespace piecefs {
namespace {

// For a sweep that has not run, whose `swept_at` is still its filter's arrival.
AgeRule age_rule_for(const Catalog& catalog, const Sweep& sweep) IN_TRANSACTION {
  const SweepFilter& filter = sweep.filter;
  AgeRule rule{.cutoff = std::min(filter.cutoff(), sweep.swept_at),
               .seq_limit = filter.seq_limit,
               .altered = catalog.altered().of_namespace(namespace_number(filter.seq_limit)),
               .corrections = catalog.timeline.corrections()};
  // Stamps in the future count as the moment at which the clock went back. If the filter may have
  // been dated before that, by the clock that made those stamps, they must be compared as they are.
  const bool same_clock = sweep.clock_epoch == catalog.timeline.epoch();
  if (!same_clock || filter.date > sweep.swept_at) rule.corrections.believe_the_future();
  return rule;
}

// The sweeps whose filters examined the namespace before `sweep` did, or would in a dry run.
std::vector<const Sweep*> sweeps_before(const Sweeps& sweeps, const Sweep& sweep) {
  std::vector<const Sweep*> found;
  for (const auto& [number, other] : sweeps.all()) {
    if (number == sweep.number) break;
    if (other.by_rename || other.namespace_name != sweep.namespace_name) continue;
    if (other.findings.examined().pieces > 0) found.push_back(&other);
  }
  return found;
}

PastFilter past_filter(const Sweep& sweep) {
  const uint64_t examined = sweep.findings.examined().pieces;
  return {sweep.filter.shape, sweep.filter.fill, examined, examined - sweep.findings.kept().pieces,
          sweep.healed.pieces};
}

std::vector<PastFilter> filters_before(const Sweeps& sweeps, const Sweep& sweep) {
  std::vector<PastFilter> filters;
  for (const Sweep* other : sweeps_before(sweeps, sweep)) filters.push_back(past_filter(*other));
  return filters;
}

// The filters that the live pieces may have got past by chance alone. Those before one that was
// seen to know the pieces do not count: with one seed and size, their survivors would add up until
// right filters were held.
std::vector<PastFilter> filters_survived(const Sweeps& sweeps, const Sweep& sweep) {
  std::vector<PastFilter> filters;
  for (const Sweep* other : sweeps_before(sweeps, sweep)) {
    if (other->state == SweepState::kRestored) continue;
    const bool passed = other->findings.trashed.pieces > 0 && other->suspicion == Suspicion::kNone;
    if (passed || other->healed.pieces > 0) {
      filters.clear();
    } else {
      filters.push_back(past_filter(*other));
    }
  }
  return filters;
}

}  // namespace

SweepPlan::SweepPlan(Registry& registry, const Sweep& sweep, const BloomFilter& filter,
                     const std::atomic<bool>& cancelled)
    : registry_(registry), catalog_(registry.catalog) {
  const uint64_t number = namespace_number(sweep.filter.seq_limit);
  WriteTransaction changing(catalog_.index);
  catalog_.timeline.observe();  // the clock may have jumped this very second
  const AgeRule age_rule = age_rule_for(catalog_, sweep);
  const SeqSet live = catalog_.live().of_namespace(number);
  auto snapshot = catalog_.ledger.snapshot(number);
  changing.end();
  scan_ = scan_ledger(snapshot.extents(), live, filter, age_rule, cancelled);
  const ReadTransaction weighing(catalog_.index);
  weigh_matches(sweep);
}

void SweepPlan::weigh_matches(const Sweep& sweep) {
  Sweeps& sweeps = catalog_.sweeps;
  const bool has_matches = !(scan_.other_matches & sweeps.trashed()).empty();
  for (const auto& [number, other] : sweeps.all()) {
    const bool is_held = other.state == SweepState::kHeld;
    if (!has_matches && !is_held) continue;
    if (other.namespace_name != sweep.namespace_name || other.sets_aside()) continue;
    SeqSet matches = sweeps.versions_of(other) & scan_.other_matches;
    const uint64_t count = matches.count();
    if (is_held) known_.held_and_lacked += other.in_trash.pieces - count;
    const auto beats_chance = [&, swept = other.in_trash.pieces](std::span<const PastFilter> past) {
      const double chance = chance_match_rate(sweep.filter.shape, sweep.filter.fill, swept, past);
      return should_heal(count, swept, chance);
    };
    // Earlier filters only add to the chance, and weighing them is slow.
    if (count == 0 || !beats_chance({}) || !beats_chance(filters_before(sweeps, other))) continue;
    known_.to_heal += count;
    to_heal_[number] = std::move(matches);
  }
}

Selection SweepPlan::decide(Sweep& sweep, const Settings& settings) {
  // The scan saw an earlier moment. Since then pieces have been replaced, deleted or opened.
  Selection garbage{std::move(scan_.garbage), scan_.findings.trashed};
  catalog_.deselect(garbage, garbage.seqs - catalog_.live());
  sweep.findings = scan_.findings;
  sweep.findings.spared += garbage.tally;
  catalog_.deselect(garbage, registry_.versions_open_for_writing());
  sweep.findings.spared -= garbage.tally;
  sweep.findings.trashed = garbage.tally;

  const std::vector<PastFilter> survived = filters_survived(catalog_.sweeps, sweep);
  const auto chance_among = [&](const Tally& some) {
    return chance_match_rate(sweep.filter.shape, sweep.filter.fill, some.pieces, survived);
  };
  known_.chance_rate = chance_among(sweep.findings.examined());
  known_.old_chance_rate = chance_among(sweep.findings.kept_old + sweep.findings.trashed);
  sweep.suspicion = judge_sweep(sweep.findings, known_);
  sweep.state = settings.hold && sweep.suspicion != Suspicion::kNone ? SweepState::kHeld
                                                                     : SweepState::kTrashed;
  sweep.swept_at = catalog_.clock.now();
  sweep.retention = Retention::of(settings.retention);
  sweep.day = format_day(sweep.swept_at);
  return garbage;
}

}  // namespace piecefs
