#include "fs/store/collect/clock_trust.h"

#include <utility>

#include "fs/store/catalog/timeline.h"
#include "fs/store/codec.h"

namespace piecefs {
namespace {

// More than a backup disk rests between quarterly mounts, and far less than a wrong year.
constexpr Duration kLongestCredibleGap = std::chrono::days(120);
constexpr Duration kWaitForCorrection = std::chrono::days(1);
// These are long, so that an idle disk can sleep.
constexpr Duration kBeliefSavedEvery = std::chrono::days(7);
constexpr Duration kWaitSavedEvery = std::chrono::minutes(10);

}  // namespace

ClockTrust::ClockTrust(Index& index, const Clock& clock)
    : index_(index), clock_(clock), last_uptime_(clock.uptime()) {
  const ReadTransaction transaction(index);
  if (const auto row = index.get(key_in(Table::kClockTrust))) saved_ = decode<State>(*row);
  state_ = saved_;
}

std::optional<Time> ClockTrust::observe() {
  const Time now = clock_.now();
  const Duration uptime = clock_.uptime();
  const Duration elapsed = uptime - std::exchange(last_uptime_, uptime);
  if (!is_credible(now)) {
    wait_on(now, elapsed);
    if (state_.waited < kWaitForCorrection) return std::nullopt;
  }
  believe(now);
  return now;
}

bool ClockTrust::is_credible(Time now) const {
  if (state_.believed == Time()) return true;
  return now - state_.believed <= kLongestCredibleGap || clock_.synchronised();
}

void ClockTrust::wait_on(Time now, Duration elapsed) {
  const bool same_doubt = std::chrono::abs(now - state_.doubted) <= kLongestCredibleGap;
  state_.waited = same_doubt ? state_.waited + elapsed : Duration();
  state_.doubted = now;
  if (!same_doubt || state_.waited - saved_.waited >= kWaitSavedEvery) save();
}

void ClockTrust::believe(Time now) {
  const bool was_in_doubt = in_doubt();
  // An unset clock expires nothing, and says nothing about the next one.
  const bool plausible = now >= Corrections::kEarliestPlausible;
  state_ = {.believed = plausible ? now : state_.believed};
  const Duration unsaved = std::chrono::abs(state_.believed - saved_.believed);
  if (was_in_doubt || unsaved >= kBeliefSavedEvery) save();
}

std::optional<ClockDoubt> ClockTrust::doubt() const {
  if (!in_doubt()) return std::nullopt;
  return ClockDoubt{state_.believed, kWaitForCorrection - state_.waited};
}

void ClockTrust::save_wait() {
  if (state_.waited != saved_.waited) save();
}

void ClockTrust::save() {
  saved_ = state_;
  index_.put(key_in(Table::kClockTrust), encode(state_));
}

}  // namespace piecefs
