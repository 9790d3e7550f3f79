// How a store shares out its budget of memory. With less, it only reads and writes more.
#pragma once

#include <cstdint>
#include <optional>

namespace piecefs {

struct MemoryPlan {
  // The default is a quarter of what the machine or the cgroup has.
  static MemoryPlan within(std::optional<uint64_t> budget_bytes = {});

  uint64_t budget_bytes = 0;
  uint64_t upload_bytes = 0;      // buffers of uploads under way
  uint64_t checkpoint_bytes = 0;  // changes that start a checkpoint, which also bounds a replay
  uint64_t waiting_bytes = 0;     // rows that wait for their block
  uint64_t directory_bytes = 0;   // the cache of directories
  uint64_t locator_bytes = 0;
};

}  // namespace piecefs
