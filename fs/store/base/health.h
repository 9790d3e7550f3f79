// Fail-stop, and the lesser problems that the status reports.
//
// Once memory and disk may disagree, or a disk is gone, nothing the store says can be trusted. It
// then answers everything with EIO, which stops a storage node before it fails audits.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <string>

#include "fs/store/statistics.h"
#include "util/error.h"

namespace piecefs {

class Health {
 public:
  bool stopped() const;
  // Throws EIO if the store has stopped.
  void check() const;
  // As check, for a client's request. Caches can answer for a long time after a disk has gone, so
  // now and then a request first runs the probe. Without requests the disks may sleep.
  void admit_request();
  // `probe` stops the store if a disk is gone. Set it before any request.
  void set_probe(std::function<void()> probe) { probe_ = std::move(probe); }

  // `listener` hears the cause, once. Set it before any other thread starts.
  void on_stop(std::function<void(std::string_view)> listener) { on_stop_ = std::move(listener); }
  void mark_stopped(std::string_view cause) const;
  // For a signal handler, which cannot tell whose fault it has. `cause` must be a literal.
  static void stop_every_store(const char* cause) noexcept;
  // As mark_stopped, and throws EIO.
  [[noreturn]] void stop(std::string_view cause);

  // Runs `action`, and stops the store if it fails.
  auto vital(auto action) {
    try {
      return action();
    } catch (const std::exception& error) {
      stop(error.what());
    }
  }

  // A failure that harms one piece or one chore, and is forgotten at the unmount.
  void report(const std::string& problem);
  // For problems that are listed elsewhere.
  void count_problems(uint64_t count);
  // A state that needs attention for as long as it lasts. An empty text clears it.
  void set_notice(std::string notice);
  Problems problems() const;

 private:
  static inline std::atomic<const char*> general_cause_ = nullptr;
  static inline std::atomic<uint64_t> general_stops_ = 0;
  const uint64_t earlier_general_stops_ = general_stops_;
  mutable std::atomic<bool> stopped_ = false;

  std::function<void()> probe_ = [] {};
  std::function<void(std::string_view)> on_stop_ = [](std::string_view) {};
  std::mutex probe_mutex_;
  std::atomic<int64_t> probed_at_second_ = INT32_MIN;  // of the steady clock

  mutable std::mutex mutex_;  // guards the members below
  mutable std::string cause_;
  Problems problems_;
};

}  // namespace piecefs
