#include "fs/store/collect/trash.h"

#include <algorithm>
#include <utility>

#include "fs/store/collect/ledger_scan.h"
#include "util/log.h"

namespace piecefs {

void Trash::restore_all() {
  restore_each([](const Sweep&) { return true; });
}

void Trash::make_up_for_lost_restores() {
  DamageLog& damage = registry_.contents.damage;
  if (!damage.has(KnownDamage::Kind::kJournal)) return;
  restore_each([](const Sweep& sweep) { return !sweep.sets_aside(); });
  catalog_.index.checkpoint();
  damage.add({.description =
                  "the journal was damaged. Uploads were recovered, but deletions and changes "
                  "of attributes of the last seconds before the crash may be undone. A restore "
                  "may have been lost too, so the trash was restored"});
  catalog_.index.forget_damaged_journal();
  damage.remove_if(
      [](const KnownDamage& entry) { return entry.kind == KnownDamage::Kind::kJournal; });
}

void Trash::restore_each(const std::function<bool(const Sweep&)>& is_wanted) {
  directory_tree_.index_trash();
  const std::lock_guard lock(mutex_);
  std::vector<uint64_t> numbers;
  {
    const ReadTransaction transaction(catalog_.index);
    for (const auto& [number, sweep] : catalog_.sweeps.all()) {
      const bool is_restorable = sweep.stands() || sweep.in_trash.pieces > 0;
      if (is_restorable && is_wanted(sweep)) numbers.push_back(number);
    }
  }
  // Newest first, so that of a name's versions the last one comes back.
  std::ranges::reverse(numbers);
  for (const uint64_t number : numbers) restore_sweep(number);
  catalog_.index.sync_with_evidence();
}

void Trash::restore(uint64_t number) {
  directory_tree_.index_trash();
  const std::lock_guard lock(mutex_);
  restore_sweep(number);
  catalog_.index.sync_with_evidence();
}

void Trash::restore_sweep(uint64_t number) {
  std::optional<Selection> all = begin_restore(number);
  if (!all) return;
  const Tally back = bring_back(number, std::move(*all), Superseded::kComeBack);
  end_restore(number);
  log(Severity::kInfo, fmt::format("sweep {}: restored {} pieces", number, back.pieces));
}

std::optional<Selection> Trash::begin_restore(uint64_t number) {
  const WriteTransaction transaction(catalog_.index);
  Sweep& sweep = catalog_.sweeps.at(number);
  if (sweep.state == SweepState::kExpired) {
    fail(EINVAL, "sweep {} has expired, and its pieces are gone", number);
  }
  if (sweep.state == SweepState::kQueued) {
    sweep.state = SweepState::kCancelled;
    sweep.cause = "a restore came before it ran";
    catalog_.sweeps.save(sweep);
  }
  if (!sweep.has_run()) return std::nullopt;
  return Selection{catalog_.sweeps.versions_of(sweep), sweep.in_trash};
}

void Trash::end_restore(uint64_t number) {
  const WriteTransaction transaction(catalog_.index);
  Sweep& sweep = catalog_.sweeps.at(number);
  // Its pieces' names are mostly taken, and it is for the user to say which version goes.
  const bool has_doubtful_namesakes =
      sweep.sets_aside() || (sweep.state == SweepState::kHeld && !sweep.touched_too_late.empty());
  if (has_doubtful_namesakes && sweep.in_trash.pieces > 0) return;
  if (sweep.state == SweepState::kHeld) {
    // What could not come back was never confirmed as garbage, so its retention starts now.
    sweep.grace = std::max<Duration>(
        sweep.grace, catalog_.clock.now() - catalog_.timeline.corrected(sweep.swept_at));
  }
  sweep.state = SweepState::kRestored;
  catalog_.sweeps.save(sweep);
}

void Trash::make_directories(uint64_t number, const std::atomic<bool>& stopping) {
  ReadTransaction reading(catalog_.index);
  const SeqSet seqs = catalog_.sweeps.versions_of(catalog_.sweeps.at(number));
  reading.end();
  SeqSet twins;
  visit_ledger(catalog_, seqs,
               [&](const LedgerBlock& block, size_t row) { twins.insert(block.directory(row)); });
  make_directories(number, twins, stopping);
}

void Trash::make_directories(uint64_t number, const SeqSet& twins,
                             const std::atomic<bool>& stopping) {
  constexpr size_t kDirectoriesPerChange = 256;
  std::vector<DirectoryId> batch;
  for (auto twin = twins.first_after(0); twin;) {
    if (stopping) return;
    catalog_.directories.warm(*twin);
    batch.push_back(*twin);
    twin = twins.first_after(*twin);
    if (twin && batch.size() < kDirectoriesPerChange) continue;
    if (!show_directories(number, batch)) break;
    batch.clear();
  }
  const WriteTransaction transaction(catalog_.index);
  Sweep& sweep = catalog_.sweeps.at(number);
  if (std::exchange(sweep.lacks_directories, false)) catalog_.sweeps.save(sweep);
}

bool Trash::show_directories(uint64_t number, std::span<const DirectoryId> twins) {
  const WriteTransaction transaction(catalog_.index);
  const Sweep& sweep = catalog_.sweeps.at(number);
  if (sweep.in_trash.pieces == 0) return false;
  for (const DirectoryId twin : twins) catalog_.show_in_trash(sweep, twin);
  return true;
}

Tally Trash::heal(uint64_t number, const SeqSet& seqs) {
  const std::lock_guard lock(mutex_);
  return bring_back(number, select_versions(catalog_, seqs), Superseded::kStay);
}

bool Trash::is_echo(Seq seq) {
  const Duration now = catalog_.clock.uptime();
  std::erase_if(awaited_echoes_,
                [&](const auto& entry) { return now - entry.second > std::chrono::seconds(1); });
  if (awaited_echoes_.erase(seq) > 0) return true;
  if (catalog_.shown.contains(seq)) awaited_echoes_[seq] = now;
  catalog_.shown -= SeqSet(seq);
  return false;
}

bool Trash::note_hit(const PieceName& name) {
  const WriteTransaction transaction(catalog_.index);
  const auto seq = newest_trashed(name);
  if (!seq || is_echo(*seq)) return false;
  Namespace& record = catalog_.namespace_of(name.directory);
  ++record.trash_hits;
  catalog_.save(record);
  Sweep& sweep = *catalog_.sweeps.holding(*seq);
  const bool rescues = settings_.collects() && catalog_.rules.of(record.name)->rescue;
  // One whose name was used since would undo a client's overwrite or deletion.
  if (rescues && !catalog_.contested().contains(*seq) && revive_if_free(name, *seq, sweep)) {
    awaited_echoes_.erase(*seq);
    remove_day_if_empty(sweep);
    return true;
  }
  catalog_.note_hit(*seq);
  return false;
}

std::optional<Seq> Trash::newest_trashed(const PieceName& name) {
  std::optional<Seq> newest;
  for (const Version& version : catalog_.versions_of(name)) {
    if (catalog_.is_trashed(version.seq)) newest = std::max(newest.value_or(0), version.seq);
  }
  return newest;
}

Tally Trash::bring_back(uint64_t number, Selection chosen, Superseded superseded) {
  // Reads from disk what the change below needs of the ledger.
  ReadTransaction reading(catalog_.index);
  SeqSet contested = chosen.seqs & catalog_.contested();
  reading.end();
  visit_ledger(catalog_, contested, [](const LedgerBlock&, size_t) {});
  {
    const WriteTransaction transaction(catalog_.index);
    Sweep& sweep = catalog_.sweeps.at(number);
    catalog_.deselect(chosen, chosen.seqs - catalog_.sweeps.versions_of(sweep));
    contested = chosen.seqs & catalog_.contested();
    catalog_.deselect(chosen, contested);
    catalog_.revive(chosen, sweep);
  }

  // Newest first, and a batch at a time, as every piece may be contested.
  constexpr uint64_t kContestedPerBatch = 32768;
  std::vector<SeqSet> batches;
  while (!contested.empty()) batches.push_back(contested.take_front(kContestedPerBatch));
  for (; !batches.empty(); batches.pop_back()) {
    chosen.tally += bring_back_contested(number, batches.back(), superseded);
  }
  {
    const WriteTransaction transaction(catalog_.index);
    remove_day_if_empty(catalog_.sweeps.at(number));
  }
  return chosen.tally;
}

Tally Trash::bring_back_contested(uint64_t number, const SeqSet& seqs, Superseded superseded) {
  std::vector<LedgerRow> rows;
  visit_ledger(catalog_, seqs,
               [&](const LedgerBlock& block, size_t row) { rows.push_back(block.row(row)); });
  std::ranges::reverse(rows);
  Tally revived;
  for (const LedgerRow& row : rows) {
    catalog_.directories.warm(row.name.directory);
    catalog_.warm(row.name);
    const WriteTransaction transaction(catalog_.index);
    if (superseded == Superseded::kStay && newest_trashed(row.name) != row.seq) continue;
    if (revive_if_free(row.name, row.seq, catalog_.sweeps.at(number)))
      revived += Tally::one(row.size);
  }
  return revived;
}

bool Trash::revive_if_free(const PieceName& name, Seq seq, Sweep& sweep) {
  if (!catalog_.sweeps.versions_of(sweep).contains(seq) || registry_.is_taken(name)) return false;
  const Versions versions = catalog_.versions_of(name);
  const auto version = std::ranges::find(versions, seq, &Version::seq);
  if (version == versions.end()) fail_damaged_index("it lacks the name of " + name.leaf);
  const Directory& directory = *catalog_.directories.find(name.directory);
  if (directory_tree_.make_route(catalog_.directories.route_to(directory),
                                 [](size_t) { return Attributes(); }) == nullptr)
    return false;
  catalog_.revive(Selection::of(*version), sweep);
  catalog_.contest(versions);
  return true;
}

void Trash::confirm(uint64_t number) {
  {
    const WriteTransaction transaction(catalog_.index);
    Sweep& sweep = catalog_.sweeps.at(number);
    if (sweep.state == SweepState::kQueued) fail(EINVAL, "sweep {} has not run yet", number);
    if (sweep.state == SweepState::kHeld) {
      sweep.state = SweepState::kTrashed;
      catalog_.sweeps.save(sweep);
      log(Severity::kInfo, fmt::format("sweep {}: confirmed", number));
    }
  }
  catalog_.index.sync();
}

void Trash::purge(uint64_t number) {
  directory_tree_.index_trash();
  const std::lock_guard lock(mutex_);
  {
    const WriteTransaction transaction(catalog_.index);
    Sweep& sweep = catalog_.sweeps.at(number);
    if (sweep.state == SweepState::kQueued) fail(EINVAL, "sweep {} has not run yet", number);
    expire(sweep);
  }
  catalog_.index.sync();
}

std::optional<Time> Trash::expiry_of(const Sweep& sweep) const {
  const bool expires = sweep.state == SweepState::kTrashed ||
                       (sweep.state == SweepState::kRestored && sweep.in_trash.pieces > 0);
  if (!expires) return std::nullopt;
  const Retention& retention = sweep.retention;
  const Duration length =
      retention.fixed ? retention.length : catalog_.rules.of(sweep.namespace_name)->retention;
  const Time due = catalog_.timeline.corrected(sweep.swept_at) + sweep.grace + length;
  if (retention.respite_start == Time()) return due;
  return std::max(due, catalog_.timeline.corrected(retention.respite_start) + retention.respite);
}

void Trash::fix_retentions() {
  if (!settings_.collects()) return;
  for (const auto& [number, sweep] : catalog_.sweeps.all()) {
    if (sweep.retention.fixed || sweep.state == SweepState::kQueued) continue;
    const Duration length = catalog_.rules.of(sweep.namespace_name)->retention;
    catalog_.sweeps.at(number).retention = {.fixed = true,
                                            .length = length,
                                            .respite = std::min(sweep.retention.respite, length),
                                            .respite_start = catalog_.clock.now()};
    catalog_.sweeps.save(sweep);
  }
}

std::optional<Time> Trash::expire_due(Time now) {
  const std::lock_guard lock(mutex_);
  const WriteTransaction transaction(catalog_.index);
  std::optional<Time> next;
  for (const auto& [number, sweep] : catalog_.sweeps.all()) {
    const auto due = expiry_of(sweep);
    if (!due) continue;
    if (*due > now) {
      next = std::min(next.value_or(*due), *due);
    } else if (!directory_tree_.awaits_indexing(sweep)) {
      expire(catalog_.sweeps.at(number));
    }
  }
  return next;
}

void Trash::expire(Sweep& sweep) {
  log(Severity::kInfo,
      fmt::format("sweep {}: deleting {} pieces", sweep.number, sweep.in_trash.pieces));
  catalog_.expire(sweep);
  remove_day_if_empty(sweep);
}

void Trash::move_back(const PieceName& source, const PieceName& target) {
  const WriteTransaction transaction(catalog_.index);
  const auto view = catalog_.directories.view_of(catalog_.directories.visible(source.directory));
  if (!view || PieceName{view->names, source.leaf} != target) {
    fail(EXDEV, "a piece leaves the trash under its own path, or as a copy");
  }
  const auto version = catalog_.trashed_among(catalog_.versions_of(target), view->day);
  if (!version) fail(ENOENT, "{} is not in the trash", source.leaf);
  if (!revive_if_free(target, version->seq, *catalog_.sweeps.holding(version->seq))) {
    fail(EEXIST, "{} was uploaded again, and a restore never overwrites", target.leaf);
  }
}

void Trash::remove_day_if_empty(const Sweep& sweep) {
  for (const auto& [number, versions] : catalog_.sweeps.version_sets()) {
    const Sweep& other = catalog_.sweeps.at(number);
    if (other.day == sweep.day && other.namespace_name == sweep.namespace_name) return;
  }
  Directories& directories = catalog_.directories;
  Directory* day = directories.follow(kTrashRoot, {sweep.namespace_name, sweep.day});
  if (day == nullptr || directory_tree_.awaits_indexing(sweep)) return;
  Directory& above = *directories.find(day->parent);
  directories.forget(*day);
  if (!directories.has_children(above)) directories.forget(above);
}

}  // namespace piecefs
