// Uploads whose writer is still at work, though a close has stored a part of them.
//
// The kernel reports the close of every copy of a descriptor, and does not say which is the last: a
// shell's `producer > piece` closes one before any byte comes. Each close has to be stored, so a
// row here lets recovery take an early one back. Most uploads close once, and never get a row.
#pragma once

#include <optional>

#include "fs/store/base/version.h"
#include "fs/store/codec.h"
#include "fs/store/index/index.h"

namespace piecefs {

struct OpenUpload {
  PieceName name;
  bool unfinished = false;          // its last close is known or likely not to be the last
  std::optional<Version> replaced;  // deleted, but not freed while the row exists

  void fields(auto& visit) {
    visit(name.directory, name.leaf, unfinished);
    visit.unless_at_end(replaced);
  }
};

inline std::string open_upload_key(uint64_t inode) {
  return key_in(Table::kUploads, encode(inode));
}

}  // namespace piecefs
