#include "fs/tree/control/spool.h"

#include <sys/mman.h>

#include "util/text.h"

namespace piecefs {

Spool::Spool(Store& store) : space_(store.space) {
  try {
    file_ = store.layout.queue.open_below(".", O_RDWR | O_TMPFILE);
  } catch (const Error&) {
    move_to_memory();
  }
}

void Spool::write(uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  apply(std::max(size_, offset + bytes.size()), [&] { file_.write_at(offset, bytes); });
}

void Spool::resize(uint64_t size) {
  apply(size, [&] { file_.truncate(size); });
}

void Spool::apply(uint64_t new_size, const std::function<void()>& change) {
  if (!memory_) {
    try {
      // Room for all of it once more, as a filter that is accepted has to be saved.
      space_.admit_to_disk(new_size);
      change();
    } catch (const Error&) {
      move_to_memory();
    }
  }
  if (memory_) {
    // Holes count, since reading them through a mapping fills them.
    memory_->grow_to(new_size);
    change();
  }
  size_ = new_size;
}

void Spool::move_to_memory() {
  MemoryLease lease(size_);
  File in_memory(check(memfd_create("spool", MFD_CLOEXEC), "cannot make a file in memory"),
                 "a file in memory");
  if (file_) {
    copy_in_parts(
        [&](uint64_t offset, std::span<char> part) { return file_.read_at(offset, part); },
        [&](uint64_t offset, std::string_view part) { in_memory.write_at(offset, part); });
  }
  file_ = std::move(in_memory);
  memory_ = std::move(lease);
}

void copy_in_parts(const std::function<size_t(uint64_t, std::span<char>)>& read,
                   const std::function<void(uint64_t, std::string_view)>& take) {
  std::string part(64 * kKiB, '\0');
  uint64_t offset = 0;
  while (const size_t count = read(offset, part)) {
    take(offset, {part.data(), count});
    offset += count;
  }
}

}  // namespace piecefs
