#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gc/support/clock.h"

namespace piecefs {

// Chosen for each mount; none of this is stored.
struct Settings {
  Duration retention = std::chrono::days(7);
  Duration margin = std::chrono::hours(72);
  std::optional<uint64_t> capacity_bytes;  // for live and trashed pieces together
  bool hold = true;
  bool read_only = false;  // nothing expires, and queued sweeps wait
  std::string task;        // the command that opens the store, if that is not a mount

  // For a command that works on an unmounted store. It does not know the mount's retention, so it
  // lets nothing expire.
  static Settings for_task(std::string task) {
    return {.retention = std::chrono::years(100), .task = std::move(task)};
  }
};

}  // namespace piecefs
