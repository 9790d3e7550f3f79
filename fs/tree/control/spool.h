// Bytes that need not survive the daemon. They lie in a nameless file on the store's disk, and move
// to leased memory if the disk is short of room or refuses them.
#pragma once

#include "fs/store/store.h"
#include "util/memory_lease.h"

namespace piecefs {

// Not thread-safe. Growing throws ENOMEM if there is room in neither place.
class Spool {
 public:
  explicit Spool(Store& store);

  const File& file() const { return file_; }
  uint64_t size() const { return size_; }
  void write(uint64_t offset, std::string_view bytes);
  void resize(uint64_t size);

 private:
  // Runs `change` on the file, which then has `new_size`.
  void apply(uint64_t new_size, const std::function<void()>& change);
  void move_to_memory();

  const Space& space_;
  std::optional<MemoryLease> memory_;  // set once the file is in memory
  File file_;
  uint64_t size_ = 0;
};

// Gives `take` the parts of whatever `read` reads, in order, each with its offset.
void copy_in_parts(const std::function<size_t(uint64_t, std::span<char>)>& read,
                   const std::function<void(uint64_t, std::string_view)>& take);

}  // namespace piecefs
