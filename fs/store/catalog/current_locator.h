// The store's locator, and the gaps in which it has none: after mounting, and after one is full.
#pragma once

#include "fs/store/catalog/locator.h"
#include "fs/store/index/locking.h"
#include "util/worker.h"

namespace piecefs {

class CurrentLocator {
 public:
  explicit CurrentLocator(Locator::IsNeeded is_needed) : is_needed_(std::move(is_needed)) {}

  // Empty if it cannot tell. Otherwise it has every version of the name that is still needed.
  std::optional<std::vector<Sighting>> find(std::string_view name_key) const IN_TRANSACTION;
  // Empty while there is none.
  std::optional<double> share_covered() const IN_TRANSACTION;
  void note(std::span<const LedgerRow> added) IN_TRANSACTION;

  // Versions that are added between these two are kept for the new one. The first gives the old
  // one, to be destroyed without the lock, and the second takes null if the build was given up.
  std::unique_ptr<Locator> begin_build() IN_TRANSACTION;
  void end_build(std::unique_ptr<Locator> built) IN_TRANSACTION;

  // Scheduled whenever a new one is needed.
  Worker builder;

 private:
  void add(std::span<const Locator::Entry> entries) IN_TRANSACTION;

  const Locator::IsNeeded is_needed_;
  std::unique_ptr<Locator> locator_ UNDER_INDEX_LOCK;
  bool is_complete_ UNDER_INDEX_LOCK = false;
  std::optional<std::vector<Locator::Entry>> arrivals_ UNDER_INDEX_LOCK;
};

}  // namespace piecefs
