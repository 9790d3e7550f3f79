#include "util/clock.h"

#include <sys/timex.h>

#include <algorithm>

namespace piecefs {
namespace {

class SystemClock final : public Clock {
 public:
  Time now() const override { return std::chrono::system_clock::now(); }
  Duration uptime() const override {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return from_timespec(time).time_since_epoch();
  }

  bool synchronised() const override {
    timex kernel{};
    const int state = adjtimex(&kernel);
    if (state < 0 || state == TIME_ERROR) return false;
    // The kernel vouches for its own clock, and not for one that a preloaded library fakes.
    const Time kernel_now = from_timespec({.tv_sec = kernel.time.tv_sec});
    return std::chrono::abs(kernel_now - now()) < std::chrono::minutes(1);
  }
};

}  // namespace

timespec to_timespec(Time time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return {.tv_sec = whole.time_since_epoch().count(), .tv_nsec = (time - whole).count()};
}

Time from_timespec(timespec time) {
  constexpr time_t kLimitSeconds = 9'200'000'000;
  return Time(std::chrono::seconds(std::clamp(time.tv_sec, -kLimitSeconds, kLimitSeconds)) +
              Duration(time.tv_nsec));
}

const Clock& system_clock() {
  static const SystemClock clock;
  return clock;
}

}  // namespace piecefs
