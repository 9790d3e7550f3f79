// Takes versions that are gone out of the name table, and forgets hidden directories.
//
// Expiry leaves them in, because deleting a random tenth of the names rewrites nearly every page of
// the table. A pass over it starts only once they are many, goes in short steps, and resumes after
// a remount.
#pragma once

#include "fs/store/catalog/catalog.h"

namespace piecefs {

// Not thread-safe.
class Pruner {
 public:
  explicit Pruner(Catalog& catalog);

  // Returns whether a pass is still under way.
  bool step();
  void forget_hidden_directories();

 private:
  struct Batch {
    std::optional<std::string> next_key;
    bool kept_any = false;
  };

  bool worth_a_pass() const IN_TRANSACTION;
  void begin_pass_if_due();
  void save_cursor() IN_WRITE_TRANSACTION;
  Batch prune_batch(const std::string& prefix, const std::string& start);
  void forget_if_unused(DirectoryId id);

  Catalog& catalog_;
  // Of the pass under way. Reading it from LMDB each time would dirty the lock file, and keep an
  // idle disk awake.
  std::optional<std::string> cursor_;
};

}  // namespace piecefs
