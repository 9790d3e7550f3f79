// Why recent filters and commands were refused. A failed close() can say only an errno, so the
// cause is kept for the status.
#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "util/clock.h"

namespace piecefs {

// Thread-safe.
class Refusals {
 public:
  struct Entry {
    uint64_t attempt = 0;
    Time time;
    std::string name;
    std::string cause;
  };

  explicit Refusals(const Clock& clock) : clock_(clock) {}

  // `attempt` is the inode that was refused. It has one entry at most, as it may yet be completed.
  void record(uint64_t attempt, const std::string& name, const std::string& cause);
  void withdraw(uint64_t attempt);
  std::deque<Entry> latest() const;

 private:
  const Clock& clock_;
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace piecefs
