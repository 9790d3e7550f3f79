// Decides what still fits.
//
// Deleting needs free space too, for the journal and for LMDB's copied pages. So uploads stop at a
// reserve, and a ballast file lends its room when something else has filled the disk.
#pragma once

#include <sys/statvfs.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "fs/store/base/layout.h"
#include "fs/store/base/memory_plan.h"

namespace piecefs {

// One holder's part of a shared total.
class Share {
 public:
  explicit Share(std::atomic<uint64_t>& total) : total_(total) {}
  Share(const Share&) = delete;
  ~Share() { set(0); }

  uint64_t amount() const { return amount_; }
  // Returns the new total.
  uint64_t set(uint64_t amount) {
    const uint64_t change = amount - amount_;
    amount_ = amount;
    return total_ += change;
  }

 private:
  std::atomic<uint64_t>& total_;
  uint64_t amount_ = 0;
};

class Space {
 public:
  Space(const Layout& layout, const Settings& settings);

  // Each throws ENOSPC unless there is room.
  void admit_new_piece() const;
  void admit_to_disk(uint64_t bytes) const;
  void admit_ordinary(uint64_t bytes) const;
  // Grows or shrinks `share` of used_bytes, within the capacity.
  void resize_within_capacity(Share& share, uint64_t bytes) const;

  // Beside the reserve.
  uint64_t room_for_index() const { return room_on(layout_.index); }
  // What uploads can really have.
  struct statvfs statistics() const;

  // Runs a write of the index, with the ballast's room if its disk is nearly full. The room is
  // taken back at once, or whatever filled the disk would fill that too.
  void with_ballast_room(const std::function<void()>& write);
  // Grows the ballast as far as the index needs and the disk allows.
  void adjust_ballast();

  const MemoryPlan memory;
  std::atomic<uint64_t> capacity_bytes = UINT64_MAX;  // for used_bytes
  std::atomic<uint64_t> used_bytes = 0;      // live and trashed pieces, and uploads under way
  std::atomic<uint64_t> buffered_bytes = 0;  // in memory, and still to be written

 private:
  uint64_t room_on(const File& directory) const;

  const Layout& layout_;
  std::atomic<uint64_t> reserve_bytes_ = 0;
  std::mutex ballast_mutex_;  // guards the members below
  File ballast_;
  int borrowers_ = 0;
};

}  // namespace piecefs
