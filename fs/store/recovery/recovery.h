// Brings the index into agreement with what the last mount left in packs and loose files.
//
// The journal may have lost more than a crash explains. So bytes that no version owns are deleted
// only where they themselves show that they were never whole. The rest is taken in, held in the
// trash, or left where a rebuild finds it.
#pragma once

#include "fs/store/pieces/directory_tree.h"
#include "fs/store/pieces/pieces.h"

namespace piecefs {

// The parts of a store that exist before any client or chore.
struct OpeningStore {
  const Layout& layout;
  Health& health;
  Contents& contents;
  Index& index;
  Catalog& catalog;
  Pieces& pieces;
  DirectoryTree& directory_tree;
};

// Returns how many pieces it took in.
uint64_t recover(const OpeningStore& store);

}  // namespace piecefs
