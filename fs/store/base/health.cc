#include "fs/store/base/health.h"

#include "gc/support/log.h"

namespace piecefs {

void Health::check() const {
  if (!stopped_) return;
  const std::lock_guard lock(mutex_);
  fail(EIO, "the store has stopped: {}", cause_);
}

void Health::mark_stopped(std::string_view cause) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  cause_ = cause;
  stopped_ = true;
  log(Severity::kError,
      fmt::format("the store has stopped: {}; mend the disk, then mount again", cause));
}

void Health::stop(std::string_view cause) {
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

Health::Problems Health::problems() const {
  const std::lock_guard lock(mutex_);
  return problems_;
}

}  // namespace piecefs
