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
    if (other.filter.is_exact() || !other.has_run()) continue;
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

// How often its filter matches some of `swept` pieces that it does not know.
double chance_rate(const Sweep& sweep, uint64_t swept, std::span<const PastFilter> past) {
  if (sweep.filter.is_exact()) return 0;
  return chance_match_rate(sweep.filter.shape, sweep.filter.fill, swept, past);
}

}  // namespace

SweepPlan::SweepPlan(Registry& registry, const Sweep& sweep, const Criterion& criterion,
                     const std::atomic<bool>& cancelled)
    : registry_(registry),
      catalog_(registry.catalog),
      rules_(catalog_.rules.of(sweep.namespace_name)),
      entries_(sweep.entries) {
  const uint64_t number = namespace_number(sweep.filter.seq_limit);
  const std::vector<PieceId> drafts = ids_of_drafts(registry, sweep.namespace_name);
  std::unique_lock no_rename(registry.directory_rename_mutex);
  WriteTransaction changing(catalog_.index);
  catalog_.timeline.observe();  // the clock may have jumped this very second
  ScanRequest request{.live = catalog_.live().of_namespace(number),
                      .probe = criterion.probe,
                      .age_rule = age_rule_for(catalog_, sweep)};
  if (criterion.filter && criterion.filter->file.entries) {
    request.counted_level = DistinctIds::level_to_compare(*criterion.filter->file.entries);
    request.spares = criterion.filter->file.spares;
    request.trashed = catalog_.sweeps.trashed().of_namespace(number);
  }
  renewed_since_ = catalog_.renewals.watch();
  auto snapshot = catalog_.ledger.snapshot(number);
  changing.end();
  no_rename.unlock();

  scan_ = scan_ledger(snapshot.extents(), request, cancelled);
  if (cancelled) return;
  spare_renewed(request.age_rule);
  keep_by_rule();
  if (criterion.filter) count_missing(sweep, criterion.filter->file, drafts);
  const ReadTransaction weighing(catalog_.index);
  weigh_matches(sweep);
}

void SweepPlan::exempt(const Selection& chosen, Tally& instead) {
  scan_.garbage -= chosen.seqs;
  scan_.findings.trashed -= chosen.tally;
  instead += chosen.tally;
}

void SweepPlan::spare_renewed(const AgeRule& age_rule) {
  const SeqSet altered = scan_.garbage & age_rule.altered;
  ReadTransaction reading(catalog_.index);
  const SeqSet suspects =
      catalog_.renewals.suspects_among(altered, age_rule.cutoff, age_rule.corrections);
  reading.end();
  Selection renewed;
  visit_ledger(catalog_, suspects, [&](const LedgerBlock& block, size_t at) {
    const LedgerRow row = block.row(at);
    catalog_.warm(row.name);
    const ReadTransaction transaction(catalog_.index);
    const auto version = catalog_.live_among(catalog_.versions_of(row.name));
    if (version && age_rule.corrections.apply(version->uploaded) < age_rule.cutoff) return;
    renewed.seqs.insert(row.seq);
    renewed.tally += Tally::one(row.size);
  });
  exempt(renewed, scan_.findings.spared);
}

void SweepPlan::keep_by_rule() {
  if (rules_->keep.empty()) return;
  Selection kept;
  scan_.directories = {};
  visit_paths(catalog_, scan_.garbage, [&](const LedgerRow& row, const std::string& path) {
    if (!rules_->keeps(split_namespace(path).second)) {
      scan_.directories.insert(row.name.directory);
      return;
    }
    kept.seqs.insert(row.seq);
    kept.tally += Tally::one(row.size);
  });
  exempt(kept, scan_.findings.kept_by_rule);
}

void SweepPlan::count_missing(const Sweep& sweep, const FilterFile& file,
                              std::span<const PieceId> drafts) {
  if (!scan_.nameable || !file.entries) return;
  Nameable nameable = std::move(*scan_.nameable);
  const auto add = [&](const PieceId& id) {
    nameable.add(id, file.filter.contains(id), file.spares);
  };
  std::ranges::for_each(drafts, add);
  std::ranges::for_each(ids_deleted_since(catalog_, sweep), add);
  entries_ = check_entries(*file.entries, nameable.matched.count(),
                           nameable.unmatched.count().total(), sweep.filter.false_positive_rate);
  entries_.allowed_missing = file.allowed_missing.of(entries_.entries);
}

std::string SweepPlan::refusal() const {
  const uint64_t taken = scan_.findings.trashed.pieces;
  const uint64_t examined = scan_.findings.examined().pieces;
  if (!rules_->max_trash || taken <= rules_->max_trash->of(examined)) return {};
  return fmt::format("it would take {} of {} pieces, and the rule max-trash allows {}", taken,
                     examined, rules_->max_trash->text());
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
      return should_heal(count, swept, chance_rate(sweep, swept, past));
    };
    // Earlier filters only add to the chance, and weighing them is slow.
    if (count == 0 || !beats_chance({}) || !beats_chance(filters_before(sweeps, other))) continue;
    known_.to_heal += count;
    to_heal_[number] = std::move(matches);
  }
}

Selection SweepPlan::decide(Sweep& sweep, const Settings& settings) {
  // The scan saw an earlier moment. Since then pieces have been replaced, deleted, opened or
  // touched.
  Selection garbage{std::move(scan_.garbage), scan_.findings.trashed};
  catalog_.deselect(garbage, garbage.seqs - catalog_.live());
  sweep.findings = scan_.findings;
  sweep.findings.spared += garbage.tally;
  catalog_.deselect(garbage, registry_.versions_open_for_writing());
  catalog_.deselect(garbage, *renewed_since_);
  sweep.findings.spared -= garbage.tally;
  sweep.findings.trashed = garbage.tally;

  const std::vector<PastFilter> survived = filters_survived(catalog_.sweeps, sweep);
  const auto chance_among = [&](const Tally& some) {
    return chance_rate(sweep, some.pieces, survived);
  };
  known_.chance_rate = chance_among(sweep.findings.examined());
  known_.old_chance_rate = chance_among(sweep.findings.kept_old + sweep.findings.trashed);
  sweep.entries = entries_;
  sweep.suspicion = judge_sweep(sweep.findings, entries_, known_);
  sweep.state = settings.hold && sweep.suspicion != Suspicion::kNone ? SweepState::kHeld
                                                                     : SweepState::kTrashed;
  sweep.swept_at = catalog_.clock.now();
  sweep.retention = Retention::of(rules_->retention);
  sweep.day = format_day(sweep.swept_at);
  sweep.cause = refusal();
  if (!sweep.cause.empty()) sweep.state = SweepState::kRefused;
  return garbage;
}

}  // namespace piecefs
