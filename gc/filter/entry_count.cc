#include "gc/filter/entry_count.h"

#include <algorithm>
#include <cmath>

#include "util/bytes.h"

namespace piecefs {
namespace {

constexpr uint64_t kLargestSample = 500'000;
constexpr size_t kFewestBetweenSettlings = 1024;
constexpr double kSafeDeviations = 5;

uint64_t highest_of_level(unsigned level) { return UINT64_MAX >> level; }

}  // namespace

EntryCount EntryCount::at_least(uint64_t ids) {
  EntryCount count{.by_level = {ids}, .is_lower_bound = true};
  for (unsigned level = 1; level < kLevels; ++level) {
    const auto mean = static_cast<double>(ids >> level);
    count.by_level[level] = std::llround(std::max(0.0, mean - kSafeDeviations * std::sqrt(mean)));
  }
  return count;
}

EntryCount& EntryCount::operator+=(const EntryCount& other) {
  first_level = std::max(first_level, other.first_level);
  is_lower_bound |= other.is_lower_bound;
  for (unsigned level = 0; level < kLevels; ++level) by_level[level] += other.by_level[level];
  return *this;
}

unsigned DistinctIds::level_to_compare(const EntryCount& entries) {
  unsigned level = entries.first_level;
  if (entries.total() <= kUsualLimit) return level;
  while (level + 1 < EntryCount::kLevels && entries.by_level[level] > kLargestSample) ++level;
  return level;
}

// An id that is spelled in a name need not be random.
uint64_t DistinctIds::fingerprint(const PieceId& id) { return checksum(bytes_of(id)); }

bool DistinctIds::contains(uint64_t fingerprint) const {
  return std::binary_search(fingerprints_.begin(), fingerprints_.begin() + settled_, fingerprint);
}

void DistinctIds::add_fingerprint(uint64_t fingerprint) {
  if (fingerprint > highest_of_level(level_)) return;
  fingerprints_.push_back(fingerprint);
  const size_t fresh = fingerprints_.size() - settled_;
  if (fresh >= std::clamp(settled_, kFewestBetweenSettlings, limit_ / 4)) settle();
}

void DistinctIds::add_all_of(const DistinctIds& other) {
  level_ = std::max(level_, other.level_);
  fingerprints_.insert(fingerprints_.end(), other.fingerprints_.begin(), other.fingerprints_.end());
  settle();
}

void DistinctIds::settle() {
  const auto fresh = fingerprints_.begin() + settled_;
  if (!std::is_sorted(fresh, fingerprints_.end())) std::sort(fresh, fingerprints_.end());
  std::inplace_merge(fingerprints_.begin(), fresh, fingerprints_.end());
  fingerprints_.erase(std::unique(fingerprints_.begin(), fingerprints_.end()), fingerprints_.end());
  const auto keep_level = [&] {
    fingerprints_.erase(std::ranges::upper_bound(fingerprints_, highest_of_level(level_)),
                        fingerprints_.end());
  };
  keep_level();
  while (fingerprints_.size() > limit_ && level_ + 1 < EntryCount::kLevels) {
    limit_ = std::min(limit_, kLargestSample);
    ++level_;
    keep_level();
  }
  settled_ = fingerprints_.size();
}

EntryCount DistinctIds::count() {
  settle();
  EntryCount count{.first_level = level_};
  for (unsigned level = level_; level < EntryCount::kLevels; ++level) {
    count.by_level[level] =
        std::ranges::upper_bound(fingerprints_, highest_of_level(level)) - fingerprints_.begin();
  }
  return count;
}

}  // namespace piecefs
