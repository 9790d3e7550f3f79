#include "fs/tree/control/spool.h"

#include <algorithm>

#include "fs/tree/nodes/node.h"
#include "util/text.h"

namespace piecefs {

Spool::Spool(Store& store) : store_(store) {
  try {
    file_ = store.places().queue.open_below(".", O_RDWR | O_TMPFILE);
  } catch (const Error&) {
    memory_ = std::make_shared<LeasedBytes>(0);
  }
}

size_t Spool::read(uint64_t offset, std::span<char> buffer) const {
  return memory_ ? read_from(memory_->view(), offset, buffer) : file_.read_at(offset, buffer);
}

void Spool::write(uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  const uint64_t new_size = std::max(size_, offset + bytes.size());
  const bool on_disk = change_on_disk(new_size, [&] { file_.write_at(offset, bytes); });
  if (!on_disk) std::ranges::copy(bytes, resize_in_memory(new_size).subspan(offset).begin());
  size_ = new_size;
}

void Spool::resize(uint64_t size) {
  const bool on_disk = change_on_disk(size, [&] { file_.truncate(size); });
  if (!on_disk) resize_in_memory(size);
  size_ = size;
}

std::shared_ptr<const LeasedBytes> Spool::load(Duration patience) const {
  return memory_ ? memory_ : std::make_shared<LeasedBytes>(file_, patience);
}

bool Spool::change_on_disk(uint64_t new_size, const std::function<void()>& change) {
  if (memory_) return false;
  try {
    // Room for all of it once more, as a filter that is accepted has to be saved.
    store_.check_room(Use::kPieceBytes, new_size);
    change();
    return true;
  } catch (const Error&) {
    memory_ = std::make_shared<LeasedBytes>(file_);
    file_ = File();
    return false;
  }
}

std::span<char> Spool::resize_in_memory(uint64_t new_size) {
  const bool used_by_a_sweep = memory_.use_count() > 1;
  if (used_by_a_sweep) memory_ = std::make_shared<LeasedBytes>(memory_->view());
  memory_->resize(new_size);
  return memory_->span();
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
