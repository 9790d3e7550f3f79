// Fail-stop, and the lesser problems that the status reports.
//
// Once memory and disk may disagree, or a disk is gone, nothing the store says can be trusted. It
// then answers everything with EIO, which stops a storage node before it fails audits.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string>

#include "gc/support/error.h"

namespace piecefs {

class Health {
 public:
  struct Problems {
    uint64_t count = 0;
    std::deque<std::string> latest;
  };

  bool stopped() const { return stopped_; }
  // Throws EIO if the store has stopped.
  void check() const;
  void mark_stopped(std::string_view cause);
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

  // A failure that harms one piece or one chore.
  void report(const std::string& problem);
  Problems problems() const;

 private:
  std::atomic<bool> stopped_ = false;
  mutable std::mutex mutex_;  // guards the members below
  std::string cause_;
  Problems problems_;
};

}  // namespace piecefs
