// Keeps requests on the directories of pieces from seeing a directory's rename half done.
#pragma once

#include <mutex>
#include <shared_mutex>

namespace piecefs {

// A thread passes it at most once at a time.
class NameGate {
 public:
  std::shared_lock<std::shared_mutex> pass() {
    const std::lock_guard in_turn(turnstile_);
    return std::shared_lock(mutex_);
  }
  std::unique_lock<std::shared_mutex> close() {
    const std::lock_guard in_turn(turnstile_);
    return std::unique_lock(mutex_);
  }

 private:
  std::mutex turnstile_;  // without it, a busy mount would never let a rename in
  std::shared_mutex mutex_;
};

}  // namespace piecefs
