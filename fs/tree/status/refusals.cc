#include "fs/tree/status/refusals.h"

namespace piecefs {

void Refusals::record(uint64_t attempt, const std::string& name, const std::string& cause) {
  constexpr size_t kRefusalsKept = 20;
  withdraw(attempt);
  const std::lock_guard lock(mutex_);
  entries_.push_back({attempt, clock_.now(), name, cause});
  if (entries_.size() > kRefusalsKept) entries_.pop_front();
}

void Refusals::withdraw(uint64_t attempt) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.attempt == attempt; });
}

std::deque<Refusals::Entry> Refusals::latest() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

}  // namespace piecefs
