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

  uint64_t size() const { return size_; }
  size_t read(uint64_t offset, std::span<char> buffer) const;
  void write(uint64_t offset, std::string_view bytes);
  void resize(uint64_t size);
  // The bytes as they are now. Those in memory are shared, so that no spool waits for memory while
  // it holds some.
  std::shared_ptr<const LeasedBytes> load(Duration patience) const;

 private:
  // Runs `change` on the file, which then has `new_size`. False if the bytes are in memory instead.
  bool change_on_disk(uint64_t new_size, const std::function<void()>& change);
  std::span<char> resize_in_memory(uint64_t new_size);

  const Store& store_;
  File file_;                            // until the bytes move
  std::shared_ptr<LeasedBytes> memory_;  // from then on
  uint64_t size_ = 0;
};

// Gives `take` the parts of whatever `read` reads, in order, each with its offset.
void copy_in_parts(const std::function<size_t(uint64_t, std::span<char>)>& read,
                   const std::function<void(uint64_t, std::string_view)>& take);

}  // namespace piecefs
