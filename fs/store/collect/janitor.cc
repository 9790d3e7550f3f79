#include "fs/store/collect/janitor.h"

#include <utility>

#include "util/memory.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

constexpr Duration kClockInterval = 1s;
constexpr Duration kIdleInterval = 1min;
constexpr Duration kStepInterval = 200ms;

}  // namespace

Janitor::Janitor(Registry& registry, Trash& trash, const Layout& layout, Health& health,
                 const Settings& settings, Worker& worker)
    : catalog_(registry.catalog),
      trash_(trash),
      health_(health),
      damage_(registry.contents.damage),
      settings_(settings),
      worker_(worker),
      reclaimer_(registry, layout, health, worker),
      clock_trust_(catalog_.index, catalog_.clock) {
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
  const WriteTransaction transaction(catalog_.index);
  clock_trust_.save_wait();
}

std::optional<Time> Janitor::watch_clock() {
  clock_watcher_.schedule(kClockInterval);
  const WriteTransaction transaction(catalog_.index);
  const bool jumped = catalog_.timeline.observe();
  const bool was_in_doubt = clock_trust_.doubt().has_value();
  const std::optional<Time> believed = clock_trust_.observe();
  if (jumped || (was_in_doubt && believed)) worker_.schedule();
  return believed;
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
  while (!worker_.stopping() && catalog_.directories.erase_forgotten()) continue;
  tidy_ledgers();
  release_free_memory();
  // What is left is open still, or could not be freed.
  const ReadTransaction transaction(catalog_.index);
  if (!catalog_.freeing().empty()) worker_.schedule(kChoreDelay);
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
  if (const auto next = trash_.expire_due(*now)) worker_.schedule(*next - *now);
}

bool Janitor::still_stands(const KnownDamage& entry) {
  const ReadTransaction transaction(catalog_.index);
  if (entry.kind == KnownDamage::Kind::kSplitRename) {
    const std::string path = entry.path + '/';
    const Directory* left = catalog_.directories.follow(kBlobsRoot, PiecePath(path).route);
    return left != nullptr && !left->hidden;
  }
  const auto owner = catalog_.owner_of(entry.path, entry.location);
  return owner && catalog_.is_kept(owner->seq);
}

void Janitor::review_damage() {
  std::set<std::pair<std::string, uint64_t>> gone;  // by path and place
  for (const KnownDamage& entry : damage_.entries()) {
    if (!entry.path.empty() && !still_stands(entry)) gone.emplace(entry.path, entry.location.place);
  }
  damage_.remove_if(
      [&](const KnownDamage& entry) { return gone.contains({entry.path, entry.location.place}); });
}

void Janitor::tidy_ledgers() {
  ReadTransaction transaction(catalog_.index);
  const std::map<uint64_t, uint64_t> untidy_rows = catalog_.untidy_rows;
  transaction.end();
  for (const auto& [number, rows] : untidy_rows) {
    if (rows >= Ledger::kTidyAfterRows) tidy_ledger(number);
  }
}

void Janitor::tidy_ledger(uint64_t namespace_number) {
  ReadTransaction before(catalog_.index);
  catalog_.untidy_rows.erase(namespace_number);
  const SeqSet needed = catalog_.unreclaimed(namespace_number);
  Ledger::Snapshot blocks = catalog_.ledger.snapshot(namespace_number);
  before.end();
  if (catalog_.ledger.tidy(std::move(blocks), needed)) return;

  catalog_.index.checkpoint();  // until then the new blocks are in memory
  const ReadTransaction after(catalog_.index);
  catalog_.untidy_rows[namespace_number] += Ledger::kTidyAfterRows;
  worker_.schedule(kStepInterval);
}

}  // namespace piecefs
