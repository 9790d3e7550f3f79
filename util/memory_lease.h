// Leave to use memory whose amount a client chooses, such as a filter's table.
//
// All leases of a process together get half of the memory that it could have without them, which
// leaves the other half to its main job. So no number or size of requests gets it killed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

// One thread at a time may use each. Destroy it after the memory that it stands for.
class MemoryLease {
 public:
  MemoryLease() = default;
  explicit MemoryLease(uint64_t bytes, Duration patience = {}) { grow_to(bytes, patience); }
  MemoryLease(MemoryLease&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryLease& operator=(MemoryLease&& other) noexcept;
  ~MemoryLease();

  // Waits up to `patience` if other leases are in the way, so give none while holding a lease:
  // holders that wait for more block each other. ENOMEM says what is missing.
  void grow_to(uint64_t bytes, Duration patience = {});
  // The same ENOMEM, if so much could not be leased even once all other leases have ended.
  static void check_possible(uint64_t bytes);

 private:
  uint64_t bytes_ = 0;
};

// Bytes in leased pages of their own. They start as zeros, and grow without being copied.
class LeasedBytes {
 public:
  explicit LeasedBytes(uint64_t size, Duration patience = {});
  explicit LeasedBytes(std::string_view bytes);
  // Reads the whole file. A mapping of it would turn a bad sector into a signal.
  explicit LeasedBytes(const File& file, Duration patience = {});
  LeasedBytes(const LeasedBytes&) = delete;
  ~LeasedBytes();

  std::string_view view() const { return {start_, size_}; }
  std::span<char> span() { return {start_, size_}; }
  // Never waits.
  void resize(uint64_t size);

 private:
  void reserve(uint64_t bytes);

  MemoryLease lease_;
  char* start_ = nullptr;
  uint64_t size_ = 0;
  uint64_t mapped_bytes_ = 0;
};

}  // namespace piecefs
