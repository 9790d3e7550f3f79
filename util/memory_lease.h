// Leave to use memory whose amount a client chooses, such as a filter's table.
//
// All leases of a process together get half of the memory that it could have without them, which
// leaves the other half to its main job. So no number or size of requests gets it killed.
#pragma once

#include <cstdint>
#include <utility>

#include "util/clock.h"

namespace piecefs {

// One thread at a time may use each. Destroy it after the memory that it stands for.
class MemoryLease {
 public:
  MemoryLease() = default;
  explicit MemoryLease(uint64_t bytes, Duration patience = {}) { grow_to(bytes, patience); }
  MemoryLease(MemoryLease&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryLease& operator=(MemoryLease&& other) noexcept;
  ~MemoryLease();

  // Waits up to `patience` if other leases are in the way. ENOMEM says what is missing.
  void grow_to(uint64_t bytes, Duration patience = {});
  // The same ENOMEM, if so much could not be leased even once all other leases have ended.
  static void check_possible(uint64_t bytes);

 private:
  uint64_t bytes_ = 0;
};

}  // namespace piecefs
