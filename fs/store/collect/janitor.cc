#include "fs/store/collect/janitor.h"

#include <utility>

namespace piecefs {
namespace {

using namespace std::chrono_literals;

constexpr Duration kClockInterval = 1s;
constexpr Duration kIdleInterval = 1min;
constexpr Duration kStepInterval = 200ms;

}  // namespace

Janitor::Janitor(Registry& registry, Trash& trash, Health& health, const Settings& settings,
                 Worker& worker)
    : catalog_(registry.catalog),
      trash_(trash),
      health_(health),
      damage_(registry.contents.damage),
      settings_(settings),
      worker_(worker),
      reclaimer_(registry, health, worker),
      pruner_(catalog_),
      clock_trust_(
          catalog_.index.read([&] { return ClockTrust(catalog_.index, catalog_.clock); })) {
  watch_clock();
  clock_watcher_.start([this] {
    if (!health_.stopped()) watch_clock();
  });
  worker.start([this] {
    if (!health_.stopped()) run_pass();
  });
  worker.schedule();
}

void Janitor::stop() {
  worker_.stop();
  clock_watcher_.stop();
  catalog_.index.change([&] { clock_trust_.save_wait(); });
}

std::optional<Time> Janitor::watch_clock() {
  clock_watcher_.schedule(kClockInterval);
  return catalog_.index.change([&] {
    const bool jumped = catalog_.timeline.observe();
    const bool was_in_doubt = clock_trust_.doubt().has_value();
    const std::optional<Time> believed = clock_trust_.observe();
    if (jumped || (was_in_doubt && believed)) worker_.schedule();
    return believed;
  });
}

void Janitor::run_pass() {
  const std::lock_guard lock(pass_mutex_);
  std::unique_lock waiters_lock(waiters_mutex_);
  const auto waiters = std::exchange(waiters_, {});
  waiters_lock.unlock();

  worker_.schedule(kIdleInterval);
  expire();
  const bool freed = reclaimer_.run();
  // Not at every pass, as reading the index keeps an idle disk awake.
  if (freed) review_damage();
  for (const auto& waiter : waiters) waiter->set();
  if (freed) pruner_.forget_hidden_directories();
  tidy_ledger();
  if (pruner_.step()) worker_.schedule(kStepInterval);
  // What is left is open still, or could not be freed.
  if (catalog_.index.read([&] { return !catalog_.freeing().empty(); })) {
    worker_.schedule(kChoreDelay);
  }
}

void Janitor::await_pass(Duration patience) {
  const auto done = std::make_shared<Event>();
  {
    const std::lock_guard lock(waiters_mutex_);
    waiters_.push_back(done);
  }
  worker_.schedule();
  done->wait(patience);
}

void Janitor::expire() {
  const std::optional<Time> now = watch_clock();
  if (!now || !settings_.collects()) return;
  // A restore may have been lost with the journal.
  if (damage_.has(KnownDamage::Kind::kJournal)) return;
  if (const auto next = trash_.expire_due(*now)) worker_.schedule(*next - *now);
}

void Janitor::review_damage() {
  std::set<std::pair<std::string, uint64_t>> gone;  // by path and place
  for (const KnownDamage& entry : damage_.entries()) {
    if (entry.kind != KnownDamage::Kind::kPiece) continue;
    catalog_.index.read([&] {
      const auto owner = catalog_.owner_of(entry.path, entry.location);
      if (!owner || !catalog_.is_kept(owner->seq)) gone.emplace(entry.path, entry.location.place);
    });
  }
  damage_.remove_if([&](const KnownDamage& entry) {
    return gone.contains({entry.path, entry.location.place});
  });
}

void Janitor::tidy_ledger() {
  for (const auto& entry : catalog_.index.read([&] { return catalog_.untidy_rows; })) {
    if (entry.second < Ledger::kTidyAfterRows) continue;
    const uint64_t number = entry.first;
    SeqSet needed;
    auto blocks = catalog_.index.read([&] {
      catalog_.untidy_rows.erase(number);
      needed = catalog_.unreclaimed(number);
      return catalog_.ledger.snapshot(number);
    });
    if (catalog_.ledger.tidy(std::move(blocks), needed)) continue;
    catalog_.index.read([&] { catalog_.untidy_rows[number] += Ledger::kTidyAfterRows; });
    worker_.schedule(kStepInterval);
  }
}

}  // namespace piecefs
