// The one checked chunk that a reader keeps between reads, while all readers together keep little.
#pragma once

#include <functional>
#include <memory>

#include "fs/store/base/space.h"
#include "fs/store/content/pack_record.h"

namespace piecefs {

struct LoadedChunk {
  std::unique_ptr<char[]> memory;
  std::string_view bytes;  // within `memory`
};

// Not thread-safe.
class ChunkCache {
 public:
  // Gives the chunk of that number, checked, or throws.
  using Loader = std::function<LoadedChunk(uint64_t chunk)>;

  explicit ChunkCache(std::atomic<uint64_t>& readers_bytes) : held_(readers_bytes) {}

  // The range must lie within the content.
  void read(uint64_t offset, std::span<char> buffer, const Loader& load);
  void drop();

 private:
  uint64_t number_ = 0;
  LoadedChunk chunk_;
  Share held_;  // of all readers' bytes
};

}  // namespace piecefs
