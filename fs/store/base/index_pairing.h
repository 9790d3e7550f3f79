// Ties an index on another disk to one copy of its store.
//
// A copy of such a store has the same id and the same link. With the index that the other has
// changed, it would lack pieces in silence. So both sides have a token, which each mount renews.
#pragma once

#include "fs/store/base/layout.h"

namespace piecefs {

constexpr const char* kPairingFile = "pairing";

// False if another copy has used the index since this one did.
bool is_paired_with_index(const Layout& layout);
// Does nothing unless the index has a directory of its own.
void pair_with_index(const Layout& layout);
// The same, unless a disk is full: such a store must still mount.
void renew_pairing(const Layout& layout);

}  // namespace piecefs
