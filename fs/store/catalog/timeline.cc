#include "fs/store/catalog/timeline.h"

#include <span>

#include "fs/store/codec.h"
#include "util/log.h"
#include "util/text.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSmallestClockJump = 1min;
constexpr Duration kReadingInterval = 10min;
// A stamp beyond this proves that the saved reading was ahead too, so the next mount notices.
constexpr Duration kAheadTolerance = 2 * kReadingInterval;
constexpr size_t kClockJumpsKept = 100;

}  // namespace

Timeline::Timeline(Index& index, const Clock& clock) : index_(index), clock_(clock) {
  const auto row = index.get(key_in(Table::kTimeline));
  if (!row) return;
  Decoder decoder(*row);
  decoder(saved_reading_, corrections_.plausible_since, corrections_.ahead_since,
          corrections_.ahead_until);
  while (!decoder.rest().empty()) decoder(corrections_.jumps.emplace_back());
}

bool Timeline::observe() {
  const Reading reading{clock_.now(), clock_.uptime()};
  const Time now = reading.now;
  const std::lock_guard lock(mutex_);
  bool jumped = true;
  if (!last_) {
    stretch_start_ = now;
    bridge(saved_reading_, now, now - saved_reading_);
  } else if (const Duration jump = reading.boot_time() - last_->boot_time();
             std::chrono::abs(jump) >= kSmallestClockJump) {
    end_stretch(reading, jump);
    bridge(now - jump, now, jump);
  } else if (now < last_->now - kSmallestClockJump ||
             (last_->now < Corrections::kEarliestPlausible &&
              now >= Corrections::kEarliestPlausible)) {
    // The uptime jumped as well, as it does under faketime.
    stretch_start_ = now;
    bridge(last_->now, now, now - last_->now);
  } else {
    jumped = false;
  }
  last_ = reading;
  if (jumped) ++epoch_;
  // An idle store lets its disk sleep, unless something in it ages by mounted time.
  if (jumped || (now < corrections_.ahead_until && now > saved_reading_ + kReadingInterval)) {
    save(now);
  }
  return jumped;
}

void Timeline::end_stretch(const Reading& reading, Duration jump) {
  log(Severity::kWarning, fmt::format("the clock jumped from {} to {}",
                                      format_time(reading.now - jump), format_time(reading.now)));
  std::vector<ClockJump>& jumps = corrections_.jumps;
  if (jumps.size() == kClockJumpsKept) jumps.erase(jumps.begin());
  // It jumped at some moment since the last reading, so both stretches take that time in.
  jumps.push_back({stretch_start_, reading.now - jump});
  stretch_start_ = last_->now + jump;
  jumps_of_this_mount_ = std::min(jumps_of_this_mount_ + 1, jumps.size());
  for (ClockJump& stretch : std::span(jumps).last(jumps_of_this_mount_)) {
    stretch.behind += jump;
    stretch.noticed = reading.now;
  }
}

void Timeline::bridge(Time before, Time now, Duration gap) {
  corrections_.steady_since = now;
  if (before < Corrections::kEarliestPlausible && now >= Corrections::kEarliestPlausible) {
    corrections_.plausible_since = now;
  }
  if (gap < -kReadingInterval) {
    corrections_.ahead_since = now;
    corrections_.ahead_until = std::max(corrections_.ahead_until, before + kAheadTolerance);
  } else if (gap > kAheadTolerance) {
    // Time spent unmounted cannot be told from a clock that was behind and has been put right.
    corrections_.ahead_since = std::min(corrections_.ahead_since + gap, now);
  }
}

void Timeline::note(Time stamp) {
  if (stamp <= saved_reading_ + kReadingInterval) return;
  const std::lock_guard lock(mutex_);
  save(stamp);
}

void Timeline::save(Time now) {
  saved_reading_ = now;
  std::string row =
      encode(now, corrections_.plausible_since, corrections_.ahead_since, corrections_.ahead_until);
  for (const ClockJump& jump : corrections_.jumps) row += encode(jump);
  index_.put(key_in(Table::kTimeline), std::move(row));
}

Time Timeline::corrected(Time stamp) const {
  const std::lock_guard lock(mutex_);
  return current().apply(stamp);
}

Corrections Timeline::corrections() const {
  const std::lock_guard lock(mutex_);
  return current();
}

const Corrections& Timeline::current() const {
  const Time now = clock_.now();
  const bool knows_the_time = last_ && now >= Corrections::kEarliestPlausible;
  corrections_.horizon = knows_the_time ? std::optional(now + kAheadTolerance) : std::nullopt;
  return corrections_;
}

}  // namespace piecefs
