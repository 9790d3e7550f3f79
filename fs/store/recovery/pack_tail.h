// What the packs have beyond the tail that the index knows.
#pragma once

#include "fs/store/recovery/leftover.h"

namespace piecefs {

struct PackTail {
  std::vector<Leftover> records;  // whole ones, in the order in which they were written
  uint64_t end = 0;               // past all that the packs have
};

// Frees what a crash has torn, once it is clear that no version lies beyond the tail.
PackTail settle_pack_tail(const OpeningStore& store);

}  // namespace piecefs
