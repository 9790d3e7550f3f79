#include "fs/store/base/health.h"

#include <chrono>

#include "util/log.h"

namespace piecefs {

bool Health::stopped() const {
  if (!stopped_ && general_stops_ != earlier_general_stops_) mark_stopped(general_cause_.load());
  return stopped_;
}

void Health::check() const {
  if (!stopped()) return;
  const std::lock_guard lock(mutex_);
  fail(EIO, "the store has stopped: {}", cause_);
}

void Health::admit_request() {
  // Past this, all requests wait for the probe, so a disk that hangs cannot pass for a sound one.
  constexpr int64_t kProbePatienceSeconds = 5;
  const auto second = [] {
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::seconds(1);
  };
  check();
  const int64_t age = second() - probed_at_second_;
  if (age == 0) return;
  std::unique_lock lock(probe_mutex_, std::try_to_lock);
  if (!lock && age <= kProbePatienceSeconds) return;
  if (!lock) lock.lock();
  if (second() != probed_at_second_ && !stopped()) probe_();
  probed_at_second_ = second();
  check();
}

void Health::stop_every_store(const char* cause) noexcept {
  general_cause_ = cause;
  ++general_stops_;
}

void Health::mark_stopped(std::string_view cause) const {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  cause_ = cause;
  stopped_ = true;
  log(Severity::kError, fmt::format("the store has stopped until it is mounted again: {}", cause));
  lock.unlock();
  on_stop_(cause);
}

void Health::stop(std::string_view cause) {
  check();  // an earlier cause is the one that counts
  mark_stopped(cause);
  fail(EIO, "the store has stopped: {}", cause);
}

void Health::report(const std::string& problem) {
  constexpr size_t kProblemsKept = 20;
  log(Severity::kError, problem);
  const std::lock_guard lock(mutex_);
  ++problems_.count;
  std::erase(problems_.latest, problem);
  problems_.latest.push_back(problem);
  if (problems_.latest.size() > kProblemsKept) problems_.latest.pop_front();
}

void Health::count_problems(uint64_t count) {
  const std::lock_guard lock(mutex_);
  problems_.count += count;
}

void Health::set_notice(std::string notice) {
  const std::lock_guard lock(mutex_);
  problems_.notice = std::move(notice);
}

Problems Health::problems() const {
  const std::lock_guard lock(mutex_);
  return problems_;
}

}  // namespace piecefs
