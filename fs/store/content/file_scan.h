// Reading a loose file from end to end, to make its sums or to check it.
#pragma once

#include <functional>

#include "fs/store/content/chunk_sums.h"

namespace piecefs {

struct FileScan {
  File::Range range;  // starts with a chunk
  uint64_t stretch_bytes = kMiB;
  bool skips_holes = true;
  bool stays_cached = false;  // whether the kernel may keep what is read
};

// Visits the range in stretches that start with a chunk. EBADMSG if the file ends too soon.
void scan_file(const File& file, const FileScan& scan,
               const std::function<void(uint64_t offset, std::string_view bytes)>& visit);

// Of the first `size` bytes, which stay in the kernel's cache. The chunks that lie wholly within
// the first `known_bytes` are not read, and keep the sums that `known` has.
ChunkSums sums_of_file(const File& file, uint64_t size, ChunkSums known = {},
                       uint64_t known_bytes = 0);

// The same, unless that would keep a client waiting, or fails. `file` may be an O_PATH one.
std::optional<ChunkSums> sums_if_quick(const File& file, uint64_t size, ChunkSums known = {},
                                       uint64_t known_bytes = 0);

}  // namespace piecefs
