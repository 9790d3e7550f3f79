#include "util/memory_lease.h"

#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "util/error.h"
#include "util/memory.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Leases grow in steps, since each costs a look at /proc and /sys.
constexpr uint64_t kLeaseStepBytes = 256 * kKiB;
// Enough for the largest filter to arrive while another is swept.
constexpr uint64_t kMostLeasedBytes = 2 * kGiB;
constexpr Duration kLeasePollInterval = std::chrono::milliseconds(20);

std::mutex leases_mutex;  // guards leased_bytes
uint64_t leased_bytes = 0;

uint64_t in_whole_steps(uint64_t bytes) {
  return (bytes + kLeaseStepBytes - 1) / kLeaseStepBytes * kLeaseStepBytes;
}

// For all leases together. Needs leases_mutex.
uint64_t lease_budget_bytes() {
  const MemoryAllowance allowance = memory_allowance();
  const uint64_t unavailable = allowance.limit_bytes - allowance.available_bytes;
  const uint64_t used_otherwise = unavailable - std::min(unavailable, leased_bytes);
  return std::min((allowance.limit_bytes - used_otherwise) / 2, kMostLeasedBytes);
}

void check_within_budget(uint64_t bytes, uint64_t budget_bytes) {
  if (bytes <= budget_bytes) return;
  fail(ENOMEM,
       "it needs {} of memory, and only {} can be spared, which is half of what the machine and "
       "the cgroup leave free; allow more memory, or make it smaller",
       format_size(bytes), format_size(budget_bytes));
}

}  // namespace

MemoryLease& MemoryLease::operator=(MemoryLease&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

MemoryLease::~MemoryLease() {
  const std::lock_guard lock(leases_mutex);
  leased_bytes -= bytes_;
}

void MemoryLease::check_possible(uint64_t bytes) {
  const std::lock_guard lock(leases_mutex);
  check_within_budget(in_whole_steps(bytes), lease_budget_bytes());
}

void MemoryLease::grow_to(uint64_t bytes, Duration patience) {
  const uint64_t wanted = in_whole_steps(bytes);
  for (; bytes_ < wanted; patience -= kLeasePollInterval) {
    std::unique_lock lock(leases_mutex);
    const uint64_t budget = lease_budget_bytes();
    check_within_budget(wanted, budget);
    const uint64_t others = leased_bytes - bytes_;
    if (others + wanted <= budget) {
      leased_bytes = others + wanted;
      bytes_ = wanted;
      return;
    }
    if (patience <= Duration()) {
      fail(ENOMEM,
           "it needs {} of memory, and other filters and requests have {} of the {} that can be "
           "spared; try again when those are done",
           format_size(wanted), format_size(others), format_size(budget));
    }
    lock.unlock();
    std::this_thread::sleep_for(kLeasePollInterval);
  }
}

LeasedBytes::LeasedBytes(uint64_t size, Duration patience) : lease_(size, patience) {
  resize(size);
}

LeasedBytes::LeasedBytes(std::string_view bytes) : LeasedBytes(bytes.size()) {
  std::ranges::copy(bytes, start_);
}

LeasedBytes::LeasedBytes(const File& file, Duration patience) : LeasedBytes(file.size(), patience) {
  resize(file.read_at(0, span()));
}

LeasedBytes::~LeasedBytes() {
  if (start_ != nullptr) munmap(start_, mapped_bytes_);
}

void LeasedBytes::resize(uint64_t size) {
  if (size > mapped_bytes_) reserve(in_whole_steps(size));
  // What is cut off must read as zeros if it comes back.
  if (size < size_) std::ranges::fill(span().subspan(size), 0);
  size_ = size;
}

void LeasedBytes::reserve(uint64_t bytes) {
  lease_.grow_to(bytes);
  void* start = start_ != nullptr ? mremap(start_, mapped_bytes_, bytes, MREMAP_MAYMOVE)
                                  : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail(ENOMEM, "the system refuses {} of memory", format_size(bytes));
  // With small pages, nearly every probe of a large table also misses the TLB. This is only advice.
  madvise(start, bytes, MADV_HUGEPAGE);
  start_ = static_cast<char*>(start);
  mapped_bytes_ = bytes;
}

}  // namespace piecefs
