#include "fs/store/scrub/scrub_pace.h"

#include <algorithm>

#include "util/text.h"

namespace piecefs {
namespace {

// Six hours apart, at 90 days.
constexpr int kBurstsPerRound = 360;
constexpr int kLongestBurstsPerRound = 12;
// Less is not worth waking a disk for.
constexpr uint64_t kLeastBurstBytes = kGiB;
// A mount has its caches to fill first.
constexpr Duration kQuietAfterMounting = std::chrono::minutes(30);

}  // namespace

ScrubPace::ScrubPace(Duration interval, const Clock& clock, const Saved& saved)
    : interval_(interval),
      clock_(clock),
      first_burst_(clock.uptime() + std::min(kQuietAfterMounting, interval / kBurstsPerRound)),
      counted_until_(clock.uptime()) {
  if (saved.at == Time()) {
    add_debt(interval / kBurstsPerRound);
    return;
  }
  add_debt(saved.debt);
  add_debt(std::clamp(clock.now(), saved.at, saved.at + interval) - saved.at);
}

void ScrubPace::add_debt(Duration time) {
  debt_ = std::clamp(debt_ + time, -interval_, interval_ / kLongestBurstsPerRound);
}

void ScrubPace::add_mounted_time() {
  const Duration uptime = clock_.uptime();
  add_debt(uptime - counted_until_);
  counted_until_ = uptime;
}

Duration ScrubPace::wait() {
  add_mounted_time();
  if (in_burst_) return {};
  const Duration wait =
      std::max({interval_ / kBurstsPerRound - debt_, first_burst_ - counted_until_, Duration()});
  in_burst_ = wait == Duration();
  return wait;
}

void ScrubPace::pay(double share, uint64_t bytes) {
  add_debt(-std::chrono::duration_cast<Duration>(interval_ * share));
  burst_bytes_ += bytes;
  if (debt_ <= Duration() && burst_bytes_ >= kLeastBurstBytes) end_burst();
}

void ScrubPace::end_burst() {
  in_burst_ = false;
  burst_bytes_ = 0;
}

ScrubPace::Saved ScrubPace::saved() {
  add_mounted_time();
  return {clock_.now(), debt_};
}

}  // namespace piecefs
