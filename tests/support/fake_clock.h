#pragma once

#include <atomic>

#include "util/clock.h"

namespace piecefs {

// Moves when told to, and by a nanosecond at each reading, so that no two moments are equal.
class FakeClock final : public Clock {
 public:
  Time now() const override { return from_nanos(++now_nanos_); }
  Duration uptime() const override { return Duration(uptime_nanos_); }
  bool synchronised() const override { return vouched_for; }

  void advance(Duration time) {
    now_nanos_ += time.count();
    uptime_nanos_ += time.count();
  }
  // Sets the wall clock, as an operator or NTP would.
  void jump(Duration distance) { now_nanos_ += distance.count(); }

  std::atomic<bool> vouched_for = false;

 private:
  mutable std::atomic<int64_t> now_nanos_ = 1'796'083'200'000'000'000;  // 2026-12-01
  std::atomic<int64_t> uptime_nanos_ = 0;
};

}  // namespace piecefs
