#include "fs/store/base/space.h"

#include <algorithm>
#include <bit>

#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kLeastBallastBytes = 4 * kMiB;
constexpr uint64_t kMostBallastBytes = 256 * kMiB;
constexpr uint64_t kLeastBallastStepBytes = 64 * kKiB;
// The reserve, in ballasts. Ordinary files may use all but one of them.
constexpr uint64_t kReserveBallasts = 3;

struct statvfs statistics_of(const File& directory) {
  struct statvfs disk{};
  check(fstatvfs(directory.descriptor(), &disk), "cannot examine the disk of {}", directory.name());
  return disk;
}

uint64_t free_bytes(const File& directory) {
  const struct statvfs disk = statistics_of(directory);
  return disk.f_bavail * disk.f_frsize;
}

uint64_t less(uint64_t amount, uint64_t taken) { return amount - std::min(amount, taken); }

}  // namespace

Space::Space(const Layout& layout, const Settings& settings)
    : memory(MemoryPlan::within(settings.memory_bytes)),
      layout_(layout),
      ballast_(layout.index.open_below("ballast", O_RDWR | O_CREAT)) {
  adjust_ballast();
}

uint64_t Space::room_on(const File& directory) const {
  return less(free_bytes(directory), reserve_bytes_ + buffered_bytes);
}

void Space::admit_new_piece() const {
  if (used_bytes >= capacity_bytes) fail(ENOSPC, "the store is at capacity");
  if (room_on(layout_.index) == 0) fail(ENOSPC, "the index's disk is down to its reserve");
  admit_to_disk(1);
}

void Space::admit_to_disk(uint64_t bytes) const {
  if (room_on(layout_.root) < bytes) fail(ENOSPC, "the disk is down to its reserve");
}

void Space::admit_ordinary(uint64_t bytes) const {
  if (free_bytes(layout_.root) < bytes + reserve_bytes_ / kReserveBallasts) {
    fail(ENOSPC, "the disk is full");
  }
}

void Space::resize_within_capacity(Share& share, uint64_t bytes) const {
  const uint64_t before = share.amount();
  if (share.set(bytes) > capacity_bytes && bytes > before) {
    share.set(before);
    fail(ENOSPC, "the store is at capacity");
  }
}

struct statvfs Space::statistics() const {
  constexpr uint64_t kUnitBytes = 4 * kKiB;
  struct statvfs result = statistics_of(layout_.root);
  uint64_t total = less(result.f_blocks * result.f_frsize, reserve_bytes_);
  uint64_t room = room_on(layout_.index) == 0 ? 0 : room_on(layout_.root);
  total = std::min(total, capacity_bytes.load());
  room = std::min(room, less(capacity_bytes, used_bytes));
  result.f_bsize = result.f_frsize = kUnitBytes;
  result.f_blocks = total / kUnitBytes;
  result.f_bfree = result.f_bavail = room / kUnitBytes;
  // Packed pieces need no inodes, so the disk's counts of them would mislead.
  result.f_files = result.f_ffree = result.f_favail = 0;
  return result;
}

void Space::with_ballast_room(const std::function<void()>& write) {
  std::unique_lock lock(ballast_mutex_);
  if (free_bytes(layout_.index) < reserve_bytes_ / kReserveBallasts) ballast_.truncate(0);
  ++borrowers_;
  lock.unlock();
  write();  // a failure stops the store
  lock.lock();
  --borrowers_;
  lock.unlock();
  adjust_ballast();
}

void Space::adjust_ballast() {
  const std::lock_guard lock(ballast_mutex_);
  // A commit copies at most every page of the index, and never more than the upper limit.
  struct stat database{};
  fstatat(layout_.index.descriptor(), "data.mdb", &database, 0);
  const uint64_t wanted =
      std::clamp(std::bit_ceil<uint64_t>(database.st_size), kLeastBallastBytes, kMostBallastBytes);
  reserve_bytes_ = wanted * kReserveBallasts;
  if (borrowers_ > 0) return;
  // In ever smaller steps, as the disk's count of free blocks lags. A filesystem that cannot
  // preallocate has to do with the reserve alone.
  for (uint64_t step = wanted; step >= kLeastBallastStepBytes; step /= 2) {
    const uint64_t held = ballast_.size();
    if (held >= wanted) return;
    if (held + step <= wanted) fallocate(ballast_.descriptor(), 0, held, step);
  }
}

}  // namespace piecefs
