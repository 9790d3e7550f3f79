// The defences against a wrong filter: when to hold a sweep, and when to heal one.
#pragma once

#include <cstdint>

#include "gc/sweep/findings.h"

namespace piecefs {

// These numbers are stored.
enum class Suspicion { kNone = 0, kMatchesOnlyByChance = 1, kTakesMost = 2 };

Suspicion judge_sweep(const Findings& findings, double false_positive_rate);

// Whether a filter that contains `matches` of an older sweep's `pieces` shows that it was wrong.
bool should_heal(uint64_t matches, uint64_t pieces, double false_positive_rate);

}  // namespace piecefs
