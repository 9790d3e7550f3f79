// What the store's time stamps mean, given what has become known about the clock that made them.
//
// A stored stamp never changes. It is read through the corrections here, so one small row puts any
// number of pieces and sweeps right at once. That matters most when the clock goes back, because
// nothing says whether it was wrong before or is wrong now: the correction lapses if it returns.
#pragma once

#include <mutex>
#include <vector>

#include "fs/store/index/index.h"
#include "util/clock.h"

namespace piecefs {

// A stretch of one mount, after which the clock jumped.
struct ClockJump {
  Time first;  // the stretch, by the clock of the time
  Time last;
  Duration behind{};  // how far that clock turned out to be
  Time noticed;

  void fields(auto& visit) { visit(first, last, behind, noticed); }
};

// The corrections at one moment. As constructed, there are none.
struct Corrections {
  // No working clock reads earlier than 2018.
  static constexpr Time kEarliestPlausible{std::chrono::seconds(1'514'764'800)};

  Time apply(Time stamp) const {
    if (!horizon) return stamp;
    Time time = stamp;
    for (const ClockJump& jump : jumps) {
      if (stamp < jump.first || stamp > jump.last) continue;
      time = std::max(time, std::min(stamp + jump.behind, jump.noticed));
    }
    if (time < kEarliestPlausible) time = std::max(time, plausible_since);
    if (time <= *horizon) return time;
    return time <= ahead_until ? ahead_since : steady_since;
  }

  // Has stamps in the future count as what they say, so that no correction ages anything.
  void believe_the_future() {
    if (horizon) horizon = Time::max();
  }

  // These are stored.
  std::vector<ClockJump> jumps;
  Time plausible_since;  // what the stamps of an unset clock count as
  Time ahead_since;      // what stamps in the future count as; only mounted time ages it
  Time ahead_until;      // the clock has made no later stamp

  std::optional<Time> horizon;  // where the future starts; empty while the clock is unset
  Time steady_since;            // the mount, or the last jump
};

class Timeline {
 public:
  Timeline(Index& index, const Clock& clock);

  // Reads the clock, and returns whether it has jumped or this is the first reading.
  bool observe() IN_WRITE_TRANSACTION;
  // Call for each new stamp.
  void note(Time stamp) IN_WRITE_TRANSACTION;
  // Counts the readings at which observe() was true.
  uint64_t epoch() const IN_TRANSACTION { return epoch_; }

  // These are thread-safe.
  Time corrected(Time stamp) const;
  Corrections corrections() const;

 private:
  struct Reading {
    Time now;
    Duration uptime{};

    Time boot_time() const { return now - uptime; }
  };

  // These need mutex_.
  const Corrections& current() const;
  void end_stretch(const Reading& reading, Duration jump);
  // The clock read `before`, and reads `now` after `gap` that was no mounted time.
  void bridge(Time before, Time now, Duration gap);
  void save(Time now) IN_WRITE_TRANSACTION;

  Index& index_;
  const Clock& clock_;
  Time saved_reading_;  // no stamp is much later
  uint64_t epoch_ UNDER_INDEX_LOCK = 0;

  mutable std::mutex mutex_;  // guards the members below; taken after the index's lock
  mutable Corrections corrections_;
  std::optional<Reading> last_;
  Time stretch_start_;
  size_t jumps_of_this_mount_ = 0;
};

}  // namespace piecefs
