// Translates the kernel's requests into calls on the tree, and its errors into errnos.
#pragma once

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#include "fs/fuse/name_gate.h"
#include "fs/fuse/node_table.h"
#include "fs/tree/tree.h"

namespace piecefs {

// The user data of a session.
struct Served {
  Tree& tree;
  NodeTable nodes{tree};
  NameGate names;
};

const fuse_lowlevel_ops& operations();

}  // namespace piecefs
