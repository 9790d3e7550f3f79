// Gives sums, in the background, to the loose versions that await them.
#pragma once

#include "fs/store/pieces/registry.h"

namespace piecefs {

class SumMaker {
 public:
  // Starts at once.
  SumMaker(Registry& registry, Health& health);
  ~SumMaker() { worker_.stop(); }

 private:
  struct Hashed {
    Seq seq = 0;
    std::optional<ChunkSums> sums;  // empty for a file that can never have any
  };

  void step();
  SeqSet next_versions() IN_TRANSACTION;
  // Empty if it has to be tried again.
  std::optional<Hashed> hash(const LedgerRow& row);
  void store(const std::vector<Hashed>& batch);

  Registry& registry_;
  Catalog& catalog_;
  Health& health_;
  Worker& worker_;
  std::optional<Seq> last_tried_;  // in this pass
  SeqSet unreadable_;              // reported, and left until the next mount
};

}  // namespace piecefs
