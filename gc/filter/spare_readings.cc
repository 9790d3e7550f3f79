#include "gc/filter/spare_readings.h"

#include <algorithm>
#include <cstring>

#include "util/error.h"

namespace piecefs {

void SpareReadings::add(const PieceId& spare, const PieceId* entry) {
  if (pairs_.size() == kMost) return;
  pairs_.push_back(
      {DistinctIds::fingerprint(spare), entry != nullptr ? DistinctIds::fingerprint(*entry) : 0});
}

void SpareReadings::add_all_of(const SpareReadings& other) {
  pairs_.insert(pairs_.end(), other.pairs_.begin(), other.pairs_.end());
  pairs_.resize(std::min(pairs_.size(), kMost));
  sort();
}

void SpareReadings::settle(const DistinctIds& entries) {
  std::erase_if(pairs_, [&](const Pair& pair) { return entries.contains(pair.spare); });
  sort();
}

// Of those with one spare, an entry's comes first.
void SpareReadings::sort() {
  std::ranges::sort(pairs_, {},
                    [](const Pair& pair) { return std::pair(pair.spare, ~pair.entry); });
}

std::optional<uint64_t> SpareReadings::entry_for(uint64_t fingerprint) const {
  const auto found = std::ranges::lower_bound(pairs_, fingerprint, {}, &Pair::spare);
  if (found == pairs_.end() || found->spare != fingerprint) return fingerprint;
  return found->entry != 0 ? std::optional(found->entry) : std::nullopt;
}

std::string_view SpareReadings::encoded() const {
  return {reinterpret_cast<const char*>(pairs_.data()), pairs_.size() * kBytesOfEach};
}

SpareReadings SpareReadings::decode(std::string_view bytes) {
  if (bytes.empty() || bytes.size() % kBytesOfEach != 0 || bytes.size() > kMost * kBytesOfEach) {
    fail(EINVAL, "its spare readings are damaged");
  }
  SpareReadings readings;
  readings.pairs_.resize(bytes.size() / kBytesOfEach);
  std::memcpy(readings.pairs_.data(), bytes.data(), bytes.size());
  return readings;
}

}  // namespace piecefs
