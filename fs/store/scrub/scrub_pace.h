// When the scrub works. Time that passes is a debt, and reading a share of the store pays that
// share of the interval. It is paid in bursts, between which a disk can sleep.
//
// The wall clock only says how long the store was not mounted, and the debt has limits. So a wrong
// clock costs or saves at most one long burst.
#pragma once

#include "util/clock.h"

namespace piecefs {

// Not thread-safe.
class ScrubPace {
 public:
  struct Saved {
    Time at;  // 1970 if it never was
    Duration debt{};

    void fields(auto& visit) { visit(at, debt); }
  };

  ScrubPace(Duration interval, const Clock& clock, const Saved& saved);

  // Until the next burst, and zero during one.
  Duration wait();
  // For reading `bytes`, which are that share of the store.
  void pay(double share, uint64_t bytes);
  void end_burst();
  bool in_burst() const { return in_burst_; }
  Saved saved();

 private:
  void add_debt(Duration time);
  void add_mounted_time();

  const Duration interval_;
  const Clock& clock_;
  const Duration first_burst_;  // an uptime
  Duration counted_until_;      // an uptime
  Duration debt_{};
  bool in_burst_ = false;
  uint64_t burst_bytes_ = 0;
};

}  // namespace piecefs
