// The directories of a store in which others may keep files. docs/format.md describes them.
#pragma once

#include "util/file.h"

namespace piecefs {

constexpr const char* kStoreDirectory = ".piecefs";

struct Places {
  uid_t owner = 0;  // of STORE
  gid_t group = 0;

  File root;     // STORE/.piecefs, holding the lock
  File files;    // ordinary files
  File control;  // accepted filters
  File queue;    // filters that wait for their sweep
  File notes;    // mounting removes the regular files here
};

}  // namespace piecefs
