// Whether the clock may expire the trash.
//
// It is believed if a time service vouches for it, or if it is at most some months ahead of the
// last reading that was believed. Any other clock gets a day of mounted time to be put right, which
// short mounts add up to.
#pragma once

#include <optional>

#include "fs/store/index/index.h"
#include "fs/store/statistics.h"
#include "util/clock.h"

namespace piecefs {

// Its owner keeps it under the index's lock.
class ClockTrust {
 public:
  ClockTrust(Index& index, const Clock& clock);

  // Reads the clock, and gives the time if it is believed.
  std::optional<Time> observe() IN_WRITE_TRANSACTION;
  // As of the last reading.
  std::optional<ClockDoubt> doubt() const;
  // Call before unmounting, so that the next mount goes on with the wait.
  void save_wait() IN_WRITE_TRANSACTION;

 private:
  struct State {
    Time believed;      // 1970 until there has been a plausible reading
    Time doubted;       // the last reading, if it was not believed; otherwise 1970
    Duration waited{};  // mounted time since the doubt arose

    void fields(auto& visit) { visit(believed, doubted, waited); }
  };

  bool in_doubt() const { return state_.doubted != Time(); }
  bool is_credible(Time now) const;
  void wait_on(Time now, Duration elapsed) IN_WRITE_TRANSACTION;
  void believe(Time now) IN_WRITE_TRANSACTION;
  void save() IN_WRITE_TRANSACTION;

  Index& index_;
  const Clock& clock_;
  State state_;
  State saved_;
  Duration last_uptime_;
};

}  // namespace piecefs
