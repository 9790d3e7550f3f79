#include "gc/sweep/entry_check.h"

#include <algorithm>
#include <cmath>

namespace piecefs {
namespace {

// A right list fails about once in 30,000 sweeps.
constexpr double kSafeDeviations = 4;
// For the error of `unmatched`.
constexpr double kSafeShare = 0.98;
constexpr double kNegligibleMatches = 0.01;

}  // namespace

EntryCheck check_entries(const EntryCount& entries, const EntryCount& matched, uint64_t unmatched,
                         double false_positive_rate) {
  const unsigned level = std::max(entries.first_level, matched.first_level);
  const double lacked = std::max(1 - false_positive_rate, 1e-9);
  // Garbage that passed, judging by that which did not. Each such match hides an entry that has
  // none.
  const double expected = static_cast<double>(unmatched >> level) * false_positive_rate / lacked;
  const double fewest = kSafeShare * expected - kSafeDeviations * std::sqrt(expected) / lacked;
  const auto missing_given = [&](double false_matches) {
    const auto listed = static_cast<double>(entries.by_level[level]);
    const double named = static_cast<double>(matched.by_level[level]) - false_matches;
    const auto missing = static_cast<uint64_t>(std::clamp(std::round(listed - named), 0.0, listed));
    return std::min(missing << level, entries.total());
  };
  return {.is_made = true,
          .entries = entries.total(),
          .missing = missing_given(expected),
          .surely_missing = missing_given(std::max(0.0, std::floor(fewest))),
          .shows_each = level == 0 && !entries.is_lower_bound && expected < kNegligibleMatches};
}

}  // namespace piecefs
