// One writer's filling of a piece from nothing, until its last descriptor is gone or it syncs.
//
// Meanwhile the version that it replaces keeps its bytes, and an OpenUpload tells recovery what to
// do with a part that an early close has stored.
#pragma once

#include "fs/store/catalog/open_uploads.h"
#include "fs/store/piece.h"
#include "fs/store/pieces/registry.h"

namespace piecefs {

// Not thread-safe.
class Upload {
 public:
  Upload(Registry& registry, uint64_t inode, uint64_t writer, PieceName name,
         const std::optional<Version>& replaced);

  uint64_t writer() const { return writer_; }
  bool looks_unfinished() const { return row_.unfinished; }
  bool was_stored() const { return stored_; }

  // Call in the transaction that stores it.
  void on_stored(uint64_t size, Closer closer) IN_WRITE_TRANSACTION;
  void on_write() OUTSIDE_TRANSACTION;
  // For a close with nothing new to store.
  void on_idle_close(uint64_t size, Closer closer) OUTSIDE_TRANSACTION;
  // So that a crash before the upload's end cannot lose it.
  void trash_replaced() OUTSIDE_TRANSACTION;
  void finish() OUTSIDE_TRANSACTION;

 private:
  void judge_close(uint64_t size, Closer closer) IN_WRITE_TRANSACTION;
  void save_row() IN_WRITE_TRANSACTION;
  void erase_row() IN_WRITE_TRANSACTION;

  Registry& registry_;
  const uint64_t inode_;
  const uint64_t writer_;
  OpenUpload row_;
  bool stored_ = false;
  bool has_row_ = false;
};

}  // namespace piecefs
