// The background chores: expiry, freeing space, and keeping the ledger compact.
// It also watches the clock. With nothing to do, a pass touches no disk.
#pragma once

#include "fs/store/collect/clock_trust.h"
#include "fs/store/collect/reclaimer.h"
#include "fs/store/collect/trash.h"

namespace piecefs {

// Thread-safe.
class Janitor {
 public:
  // Starts `worker`. Call stop() before this is destroyed.
  Janitor(Registry& registry, Trash& trash, const Layout& layout, Health& health,
          const Settings& settings, Worker& worker);
  void stop();

  // Does whatever is due, on the caller's thread.
  void run_pass();
  // Has the worker do a pass now, and waits at most `patience` for it.
  void await_pass(Duration patience);
  // Drops the known damage of pieces that are gone.
  void review_damage();
  // Set while the clock is why nothing expires.
  std::optional<ClockDoubt> clock_doubt() const IN_TRANSACTION { return clock_trust_.doubt(); }

 private:
  // Gives the time, if the clock is believed.
  std::optional<Time> watch_clock();
  void expire();
  bool still_stands(const KnownDamage& entry);
  void tidy_ledgers();
  void tidy_ledger(uint64_t namespace_number);

  Catalog& catalog_;
  Trash& trash_;
  Health& health_;
  DamageLog& damage_;
  const Settings& settings_;
  Worker& worker_;

  std::mutex waiters_mutex_;
  std::vector<std::shared_ptr<Event>> waiters_;

  std::mutex pass_mutex_;  // guards the next one
  Reclaimer reclaimer_;

  ClockTrust clock_trust_ UNDER_INDEX_LOCK;
  Worker clock_watcher_;  // of its own, as a pass may take hours
};

}  // namespace piecefs
