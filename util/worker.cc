#include "util/worker.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>

#include "util/error.h"
#include "util/log.h"

namespace piecefs {

Worker::Worker()
    : timer_(check(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot make a timer"), "timer") {}

void Worker::start(std::function<void()> task) {
  thread_ = std::thread([this, task = std::move(task)] {
    // The signals that end a mount must wake the thread that serves it.
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    while (!stopping_) {
      uint64_t expirations = 0;
      if (read(timer_.descriptor(), &expirations, sizeof expirations) < 0) continue;
      {
        const std::lock_guard lock(mutex_);
        armed_for_.reset();
      }
      try {
        if (!stopping_) task();
      } catch (const std::exception& error) {
        log(Severity::kError, error.what());
      }
    }
  });
}

void Worker::stop() {
  stopping_ = true;
  schedule();
  if (thread_.joinable()) thread_.join();
}

void Worker::schedule(Duration delay) {
  const std::lock_guard lock(mutex_);
  if (armed_for_ && *armed_for_ <= delay) return;
  itimerspec timer{};
  timerfd_gettime(timer_.descriptor(), &timer);
  const Duration remaining = from_timespec(timer.it_value).time_since_epoch();
  // A time of zero would disarm the timer.
  timer.it_value =
      to_timespec(Time(std::max(armed_for_ ? std::min(delay, remaining) : delay, Duration(1))));
  timerfd_settime(timer_.descriptor(), 0, &timer, nullptr);
  armed_for_ = delay;
}

Event::Event() : signal_(check(eventfd(0, EFD_CLOEXEC), "cannot make an event"), "event") {}

void Event::set() { eventfd_write(signal_.descriptor(), 1); }

bool Event::wait(Duration timeout) const {
  pollfd request{.fd = signal_.descriptor(), .events = POLLIN};
  const auto millis = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  return poll(&request, 1, static_cast<int>(std::min<int64_t>(millis, INT32_MAX))) > 0;
}

}  // namespace piecefs
