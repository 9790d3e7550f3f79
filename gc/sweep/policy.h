// The defences against a wrong filter: when to hold a sweep, and when to heal one.
#pragma once

#include <cstdint>

#include "gc/sweep/entry_check.h"
#include "gc/sweep/findings.h"

namespace piecefs {

// These numbers are stored.
enum class Suspicion {
  kNone = 0,
  kMatchesOnlyByChance = 1,
  kTakesMost = 2,
  kEntriesNameNothing = 3
};

// What is known about a filter besides its findings.
struct Circumstances {
  // How often it would match an examined piece, and an old one, if it knew none of them.
  double chance_rate = 0;
  double old_chance_rate = 0;
  uint64_t held_and_lacked = 0;  // pieces of held sweeps that it does not contain
  uint64_t to_heal = 0;          // trashed pieces that it shows to be live
};

Suspicion judge_sweep(const Findings& findings, const EntryCheck& entries,
                      const Circumstances& known);

// Whether a filter that contains `matches` of an older sweep's `pieces` shows that it was wrong.
bool should_heal(uint64_t matches, uint64_t pieces, double false_positive_rate);

}  // namespace piecefs
