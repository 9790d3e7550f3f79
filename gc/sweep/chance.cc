#include "gc/sweep/chance.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <numeric>

#include "gc/filter/probes.h"

namespace piecefs {
namespace {

constexpr size_t kIdBytes = sizeof(PieceId);
constexpr size_t kLongestHistory = 32;

// The bytes of an id at which the filter's rounds begin.
std::bitset<kIdBytes> offsets_read(const FilterShape& shape) {
  std::bitset<kIdBytes> offsets;
  for (unsigned round = 0; round < shape.hash_count; ++round) {
    offsets.set(Probes::round_offset(shape, round));
  }
  return offsets;
}

// The chance that a filter contains garbage that each of `passed` contained.
double pass_rate(const FilterShape& shape, double fill, std::span<const PastFilter> passed) {
  // By offset: how often ids that shared a bit in one of those tables share one in this.
  std::array<double, kIdBytes> repeats{};
  for (const PastFilter& other : passed) {
    const uint64_t theirs = other.shape.table_bytes;
    const double kinship = static_cast<double>(std::gcd(shape.table_bytes, theirs)) /
                           static_cast<double>(std::min(shape.table_bytes, theirs));
    const auto offsets = offsets_read(other.shape);
    for (size_t at = 0; at < kIdBytes; ++at) {
      if (offsets[at]) repeats[at] = std::max(repeats[at], kinship);
    }
  }
  const auto offsets = offsets_read(shape);
  double rate = 1;
  for (size_t at = 0; at < kIdBytes; ++at) {
    if (offsets[at]) rate *= fill + (1 - fill) * repeats[at];
  }
  return rate;
}

// The garbage that got past a filter, judging by what did not.
double let_through(const PastFilter& filter) {
  const double rate = pass_rate(filter.shape, filter.fill, {});
  const auto kept = static_cast<double>(filter.examined - filter.lacked);
  const double estimate = rate < 1 ? static_cast<double>(filter.lacked) * rate / (1 - rate) : kept;
  return std::min(estimate, kept) + static_cast<double>(filter.healed);
}

}  // namespace

double chance_match_rate(const FilterShape& shape, double fill, uint64_t swept,
                         std::span<const PastFilter> earlier) {
  const double plain = pass_rate(shape, fill, {});
  double extra_matches = 0;
  for (size_t age = 1; age <= std::min(earlier.size(), kLongestHistory); ++age) {
    const auto passed = earlier.last(age);
    double survivors = let_through(passed.front());
    for (size_t next = 1; next < age; ++next) {
      survivors *= pass_rate(passed[next].shape, passed[next].fill, passed.first(next));
    }
    extra_matches += survivors * (pass_rate(shape, fill, passed) - plain);
  }
  return std::min(1.0, plain + extra_matches / static_cast<double>(std::max<uint64_t>(swept, 1)));
}

}  // namespace piecefs
