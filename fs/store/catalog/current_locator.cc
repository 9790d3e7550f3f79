#include "fs/store/catalog/current_locator.h"

#include <algorithm>
#include <utility>

namespace piecefs {

std::optional<std::vector<Sighting>> CurrentLocator::find(std::string_view name_key) const {
  const uint64_t hash = Locator::hash_of(name_key);
  if (!is_complete_ || !locator_->covers(hash)) return std::nullopt;
  std::vector<Sighting> found = locator_->find(hash);
  std::erase_if(found, std::not_fn(is_needed_));
  return found;
}

std::optional<double> CurrentLocator::share_covered() const {
  return is_complete_ ? std::optional(locator_->share_covered()) : std::nullopt;
}

void CurrentLocator::note(std::span<const LedgerRow> added) {
  for (const LedgerRow& row : added) {
    const auto entry = Locator::Entry::of(row);
    if (arrivals_) arrivals_->push_back(entry);
    if (is_complete_) add({&entry, 1});
  }
}

void CurrentLocator::add(std::span<const Locator::Entry> entries) {
  is_complete_ = locator_->add(entries, is_needed_);
  if (!is_complete_) builder.schedule();
}

std::unique_ptr<Locator> CurrentLocator::begin_build() {
  is_complete_ = false;
  arrivals_.emplace();
  return std::move(locator_);
}

void CurrentLocator::end_build(std::unique_ptr<Locator> built) {
  const auto arrivals = std::exchange(arrivals_, std::nullopt);
  locator_ = std::move(built);
  constexpr Duration kRetryDelay = std::chrono::minutes(10);
  if (!locator_) builder.schedule(kRetryDelay);
  if (locator_ && arrivals) add(*arrivals);
}

}  // namespace piecefs
