// Background threads and timed waits. They wait on the kernel's relative timers and never for a
// deadline, so neither a clock that jumps nor one that is faked can stall them.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

// Runs one task on its own thread whenever that is asked for, and otherwise sleeps.
class Worker {
 public:
  Worker();
  ~Worker() { stop(); }

  // An exception from `task` is logged and ends only that run.
  void start(std::function<void()> task);
  // Waits for a running task, which should watch stopping() if it is long.
  void stop();
  bool stopping() const { return stopping_; }

  // Has a run begin within `delay`. Cheap when one is due by then already.
  void schedule(Duration delay = {});

 private:
  File timer_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;  // guards the timer and armed_for_
  std::optional<Duration> armed_for_;
  std::thread thread_;
};

// Something that happens once.
class Event {
 public:
  Event();
  void set();
  // Whether it has happened by the end of `timeout`.
  bool wait(Duration timeout) const;

 private:
  File signal_;
};

}  // namespace piecefs
