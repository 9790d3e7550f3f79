#include "fs/store/content/chunk_cache.h"

namespace piecefs {
namespace {

// Past this, a reader keeps no chunk between reads, and checks it again for the next.
constexpr uint64_t kMostReadersBytes = 16 * kMiB;

}  // namespace

void ChunkCache::read(uint64_t offset, std::span<char> buffer, const Loader& load) {
  while (!buffer.empty()) {
    if (!chunk_.memory || number_ != offset / kChunkBytes) {
      drop();
      number_ = offset / kChunkBytes;
      chunk_ = load(number_);
    }
    const size_t count = chunk_.bytes.copy(buffer.data(), buffer.size(), offset % kChunkBytes);
    buffer = buffer.subspan(count);
    offset += count;
  }
  const bool used_up = offset == number_ * kChunkBytes + chunk_.bytes.size();
  if (used_up || held_.set(chunk_.bytes.size()) > kMostReadersBytes) drop();
}

void ChunkCache::drop() {
  chunk_ = {};
  held_.set(0);
}

}  // namespace piecefs
