// Turns a store into a plain directory that a stock node runs on, in place.
#pragma once

#include <functional>
#include <string>

#include "util/clock.h"

namespace piecefs {

// In the ejected directory, if anything was damaged or had no place of its own there.
constexpr const char* kSetAsideDirectory = "piecefs-set-aside";

// What one run did. A run that was interrupted before it is not counted.
struct EjectReport {
  uint64_t unpacked = 0;
  uint64_t moved = 0;
  uint64_t mtimes_raised = 0;
  uint64_t damaged = 0;
  uint64_t missing = 0;
  bool set_aside = false;
  bool is_storj_node = false;
};

// Takes the pieces that are done, and all that there are.
using EjectProgress = std::function<void(uint64_t done, uint64_t total)>;

// Refuses while a sweep is held. After an interruption the store does not open until this has run
// again.
EjectReport eject(const std::string& path, const Clock& clock, const EjectProgress& progress);

}  // namespace piecefs
