// Walks the slots of loose/ in order, each as a TreeWalk does.
#pragma once

#include "fs/store/content/loose_files.h"
#include "util/tree_walk.h"

namespace piecefs {

// Its route is below blobs/.
struct LooseBatch : WalkBatch {
  uint64_t slot = 0;
};

class LooseWalk {
 public:
  // Hears of each directory that cannot be read. The walk goes on without it.
  using OnFailure = std::function<void(const Error&)>;

  LooseWalk(const Layout& layout, OnFailure on_failure);
  std::optional<LooseBatch> next();

 private:
  const Layout& layout_;
  const WalkObserver observer_;
  std::vector<uint64_t> slots_;   // still to be finished, the lowest last
  std::optional<TreeWalk> walk_;  // of the lowest
};

}  // namespace piecefs
