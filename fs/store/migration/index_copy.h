// Writes the index of format 2 from that of format 1.
//
// What is copied gets checksums, and is then believed. So the copy first has to agree with itself:
// the ledger with the sets, the names and the directories.
#pragma once

#include "fs/store/migration/format1_index.h"

namespace piecefs {

// Into kNextIndexDirectory. Goes on from where an earlier call for the same index ended.
void copy_index(const Format1Index& old, const Layout& layout, const MemoryPlan& memory);

}  // namespace piecefs
