#include "gc/sweep/policy.h"

#include <cmath>

namespace piecefs {
namespace {

constexpr uint64_t kManyPieces = 1000;
// How often a filter that has nothing to do with the pieces may pass for one that knows them.
constexpr double kMissedHoldRisk = 1e-4;
constexpr double kNeedlessHealRisk = 1e-6;
// With a filter this exact, even one match among a million pieces is enough.
constexpr double kExactRate = 1e-8;

// At least the chance that false positives alone give so many matches (Chernoff's bound). Unlike a
// normal approximation, it holds for three pieces as it does for fifty million.
double chance_of(uint64_t matches, uint64_t pieces, double rate) {
  if (matches == 0) return 1;
  const double share = static_cast<double>(matches) / static_cast<double>(pieces);
  if (share <= rate) return 1;
  double divergence = share * std::log(share / rate);
  if (matches < pieces) divergence += (1 - share) * std::log((1 - share) / (1 - rate));
  return std::exp(-static_cast<double>(pieces) * divergence);
}

}  // namespace

Suspicion judge_sweep(const Findings& findings, const EntryCheck& entries,
                      const Circumstances& known) {
  const uint64_t trashed = findings.trashed.pieces;
  const uint64_t examined = findings.examined().pieces;
  if (trashed == 0) return Suspicion::kNone;
  if (entries.fails()) return Suspicion::kEntriesNameNothing;
  // Uploads that came after the filter was made would drown its matches, so the old pieces are
  // also judged by themselves.
  const uint64_t old_matches = findings.kept_old.pieces;
  // A filter that heals has passed a harder test of knowing the pieces.
  if (known.to_heal == 0 &&
      chance_of(findings.kept().pieces, examined, known.chance_rate) > kMissedHoldRisk &&
      chance_of(old_matches, old_matches + trashed, known.old_chance_rate) > kMissedHoldRisk) {
    return Suspicion::kMatchesOnlyByChance;
  }
  // As if the held sweeps had not run. Otherwise a wrong list gets through at its second try.
  const uint64_t taken = trashed + known.held_and_lacked;
  const uint64_t all = examined + known.held_and_lacked + known.to_heal;
  return taken >= kManyPieces && taken * 2 > all ? Suspicion::kTakesMost : Suspicion::kNone;
}

bool should_heal(uint64_t matches, uint64_t pieces, double false_positive_rate) {
  if (false_positive_rate < kExactRate) return matches > 0;
  return chance_of(matches, pieces, false_positive_rate) < kNeedlessHealRisk;
}

}  // namespace piecefs
