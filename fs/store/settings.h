#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "util/clock.h"

namespace piecefs {

// Chosen for each mount.
struct Settings {
  // These two and the capacity override the store's rules.
  std::optional<Duration> retention;
  std::optional<Duration> margin;
  Duration scrub_interval = std::chrono::days(90);  // zero for no scrub
  std::optional<uint64_t> capacity_bytes;           // for live and trashed pieces together
  std::optional<uint64_t> memory_bytes;
  bool hold = true;
  bool read_only = false;   // nothing expires, and queued sweeps wait
  std::string mount_point;  // for the commands that reports suggest
  std::string task;         // the command that opens the store, if that is not a mount

  // For a command that works on an unmounted store.
  static Settings for_task(std::string task) { return {.task = std::move(task)}; }

  // Whether sweeps run and expire. Only then is the retention one that the user chose for them.
  bool collects() const { return task.empty() && !read_only; }
};

struct InitOptions {
  std::optional<std::string> index_directory;
  bool packs = true;
};

}  // namespace piecefs
