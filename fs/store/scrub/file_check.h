// Checks a loose file against its version, and leaves none of it in the kernel's cache.
#pragma once

#include "fs/store/scrub/flaws.h"
#include "util/hash.h"

namespace piecefs {

struct ExpectedFile {
  Seq seq = 0;
  LoosePath where;
  uint64_t size = 0;
  File::Range range;              // what to read: whole parts of the sums, or up to the end
  std::optional<ChunkSums> sums;  // of the range
  bool checks_storj_piece = false;
  Sha256* digest = nullptr;  // is given the range's bytes
};

// `after_read` hears when the disk is free for another. A file that cannot be read has a flaw.
std::optional<Flaw> check_file(const File& file, const ExpectedFile& expected,
                               const std::function<void()>& after_read = {});

}  // namespace piecefs
