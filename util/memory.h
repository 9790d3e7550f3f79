// How much memory this process may use, so that it can refuse work instead of being killed.
#pragma once

#include <cstdint>
#include <string>

namespace piecefs {

struct MemoryAllowance {
  // The least of the machine's memory, the limits of the cgroup (v1 or v2) and of those above it,
  // and `ulimit -m`, which Linux leaves to the process to honour.
  uint64_t limit_bytes = UINT64_MAX;
  // What can be had now within those limits. Caches count as free, and swap does not.
  uint64_t available_bytes = UINT64_MAX;
};

// Reads a few files of /proc and /sys below `root`. One that cannot be read sets no limit.
MemoryAllowance memory_allowance(const std::string& root = "");

// Has all threads allocate from one heap. Otherwise each keeps as much as it once needed.
void share_one_heap();
// Gives the system what the allocator keeps of memory that was freed. Call it after large work.
void release_free_memory();

}  // namespace piecefs
