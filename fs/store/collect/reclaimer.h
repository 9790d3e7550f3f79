// Gives the space of deleted versions back, working from the ledger alone.
//
// Bytes go only after a checkpoint has made the deletion durable and the last reader has closed,
// and a version leaves the set `freeing` only after that is durable too. So a crash at any moment
// neither harms a piece nor leaks space.
#pragma once

#include "fs/store/collect/directory_pruning.h"

namespace piecefs {

// Not thread-safe.
class Reclaimer {
 public:
  Reclaimer(Registry& registry, const Layout& layout, Health& health, const Worker& worker)
      : registry_(registry),
        catalog_(registry.catalog),
        layout_(layout),
        health_(health),
        worker_(worker) {}

  // Returns whether anything was freed.
  bool run();

 private:
  struct Holes;
  struct Doomed;

  void free_batch(SeqSet batch);
  Doomed locate(const SeqSet& batch);
  void forget(std::vector<FreedVersion> versions, const SeqSet& freed);
  void log_expiries(std::span<const FreedVersion> versions);
  LoosePath file_of(const LedgerRow& row);
  // Sets aside `seqs` if `action` fails, so that the rest goes on.
  void attempt(const std::vector<Seq>& seqs, const std::string& path,
               const std::function<void()>& action, SeqSet& freed);

  Registry& registry_;
  Catalog& catalog_;
  const Layout& layout_;
  Health& health_;
  const Worker& worker_;
  SeqSet stuck_;
  Duration retry_delay_{};
  Duration retry_stuck_at_{};
};

}  // namespace piecefs
