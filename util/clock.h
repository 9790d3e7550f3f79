// Time, and the clock that is passed to whatever needs it.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace piecefs {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::sys_time<Duration>;

inline int64_t to_nanos(Time time) { return time.time_since_epoch().count(); }
inline Time from_nanos(int64_t nanos) { return Time(Duration(nanos)); }
timespec to_timespec(Time time);
// Clamps to the years that Time holds, 1678 to 2261.
Time from_timespec(timespec time);

class Clock {
 public:
  virtual ~Clock() = default;
  // The wall clock, which may be wrong and may jump.
  virtual Time now() const = 0;
  // Never jumps, and runs on while the machine sleeps.
  virtual Duration uptime() const = 0;
  // Whether a time service vouches for now().
  virtual bool synchronised() const = 0;
};

const Clock& system_clock();

}  // namespace piecefs
