#include "fs/store/index/index.h"

#include <algorithm>
#include <cmath>
#include "fs/store/base/index_pairing.h"

#include "fs/store/codec.h"
#include "fs/store/index/seals.h"
#include "util/bytes.h"
#include "util/hash.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr Duration kCheckpointDelay = std::chrono::seconds(4);
// The journal has every state of a row, and memory only the last.
constexpr uint64_t kJournalBytesPerMemoryByte = 2;
// The more rows wait, the more each merge takes in. But mounting reads them all, so their memory is
// this much times the square root of the number of blocks.
constexpr uint64_t kWaitingBytesForOneBlock = 384 * kKiB;
constexpr size_t kRowsAbsorbedAtOnce = 1024;

}  // namespace

std::vector<Row> Index::Snapshot::sealed_rows() {
  std::vector<Row> rows;
  scan_layers(*reader_, {&changes_}, range_, [&](const Row& row) {
    rows.push_back(row);
    return true;
  });
  return rows;
}

void Index::create(const Layout& layout) {
  // A rebuilt index starts far ahead, so that its predecessor is refused if that turns up again.
  constexpr uint64_t kRebuildLead = uint64_t{1} << 32;
  Checkpoint first{layout.store_id, {known_turn(layout) + kRebuildLead, random_number()}};
  Changes no_rows;
  BlockWriter(no_rows, "").finish(kLastBlockEnd);
  pair_with_index(layout);
  Database database(layout.index);
  commit_with_checkpoint(database, batch_of(no_rows), first);
  const Journal journal(layout.index);
  layout.index.sync();
  replace_file(layout.root, "turn", bytes_of(first.journal.turn));
}

Index::Index(const Layout& layout, Health& health, Space& space, IndexedContent& content)
    : layout_(layout),
      health_(health),
      space_(space),
      content_(content),
      checkpoint_bytes_(space.memory.checkpoint_bytes),
      database_(existing_index(layout)),
      turn_file_(layout.root.open_below("turn", O_RDWR | O_CREAT)),
      journal_(layout.index) {
  recover();
  checkpointer_.start([this] {
    try {
      if (!health_.stopped()) checkpoint();
    } catch (const std::exception& error) {
      health_.mark_stopped(error.what());
    }
    announce_room();
  });
}

void Index::recover() {
  if (journal_.empty() && database_.cut_short()) refuse_index(layout_, "is cut short");
  const auto row = get(key_in(Table::kCheckpoint));
  if (!row) refuse_index(layout_, "is damaged");
  last_ = decode<Checkpoint>(*row);
  if (sum_of_seals(database_) != last_.sum_of_seals) {
    refuse_index(layout_, "is damaged: its rows do not add up");
  }
  waiting_.load(database_);
  Replay replay = replay_journal(layout_, journal_, last_, content_);
  committing_ = std::move(replay.changes);
  last_.damage_is_unrecorded = replay.damage_is_unrecorded;
  const Journal::Mark fresh = mark_after_replay(last_);
  commit(fresh, {});
  waiting_.absorb(committing_, committing_.size());
  count_waiting(true);
  journal_.restart(fresh);
  layout_.index.sync();
}

void Index::set_pruner(RowPruner prune) {
  const std::lock_guard lock(checkpoint_mutex_);
  prune_ = std::move(prune);
}

const std::optional<std::string>* Index::find_uncommitted(std::string_view key) const {
  for (const Changes* layer : {&pending_, &committing_}) {
    if (const auto found = layer->find(key); found != layer->end()) return &found->second;
  }
  return nullptr;
}

std::optional<std::string> Index::get(std::string_view key) const {
  const std::optional<std::string>* changed = find_uncommitted(key);
  if (changed != nullptr && (!*changed || is_kept_in_blocks(key))) return *changed;
  if (changed != nullptr) return std::string(unseal({key, **changed}));
  if (const auto waiting = waiting_.rows().find(key)) {
    return waiting->empty() ? std::nullopt : std::optional<std::string>(*waiting);
  }

  Database::Reader reader(database_);
  if (is_kept_in_blocks(key)) {
    BlockCursor cursor(reader, KeyRange::of_key(key));
    const auto row = cursor.next();
    return row ? std::optional<std::string>(row->value) : std::nullopt;
  }
  const auto sealed = reader.get(key);
  return sealed ? std::optional<std::string>(unseal({key, *sealed})) : std::nullopt;
}

void Index::scan(const KeyRange& range, const RowVisitor& visit) const {
  Database::Reader reader(database_);
  if (is_kept_in_blocks(range.start)) {
    CommittedCursor cursor(reader, waiting_, range);
    const auto next_stored = [&] { return cursor.next(); };
    return scan_layers(next_stored, {&pending_, &committing_}, range, visit);
  }
  scan_layers(reader, {&pending_, &committing_}, range, [&](const Row& row) {
    Database::prefetch(row.value);
    return visit({row.key, unseal(row)});
  });
}

void Index::for_each(Table table, const std::function<void(const Row&)>& visit) const {
  scan(KeyRange::under(key_in(table)), [&](const Row& row) {
    visit({row.key.substr(1), row.value});
    return true;
  });
}

Index::Snapshot Index::snapshot(KeyRange range) const {
  Snapshot snapshot;
  snapshot.reader_ = std::make_unique<Database::Reader>(database_);
  for (const Changes* layer : {&pending_, &committing_}) {
    snapshot.changes_.insert(layer->lower_bound(range.start), layer->lower_bound(range.end));
  }
  snapshot.range_ = std::move(range);
  return snapshot;
}

void Index::put(std::string key, std::string value) {
  if (!is_kept_in_blocks(key)) value = seal(key, value);
  if (value.empty()) fail(EIO, "a row of the table '{}' has no value", key.front());
  Encoder{record_}(Operation::kPut, key, value);
  pending_.insert_or_assign(std::move(key), std::move(value));
}

void Index::erase(std::string key) {
  Encoder{record_}(Operation::kErase, key);
  pending_.insert_or_assign(std::move(key), std::nullopt);
}

void Index::claim(std::string_view claim) { Encoder{record_}(Operation::kClaim, claim); }

bool Index::is_overloaded() const {
  return pending_bytes_ >= 2 * checkpoint_bytes_ ||
         waiting_bytes_ > allowed_waiting_bytes_ + checkpoint_bytes_ / 2;
}

void Index::wait_for_room() {
  if (!is_overloaded()) return;
  // The checkpointer has fallen behind. It does the work, as each thread that did would keep the
  // memory of a merge.
  checkpointer_.schedule();
  std::unique_lock lock(room_mutex_);
  room_.wait(lock, [&] { return !is_overloaded() || health_.stopped(); });
}

void Index::announce_room() {
  const std::lock_guard lock(room_mutex_);
  room_.notify_all();
}

void Index::finish_change() {
  if (record_.empty()) return;
  health_.check();  // the change may rest on a page that could not be read
  try {
    journal_.append(record_);
  } catch (const Error& error) {
    if (error.code() != ENOSPC) throw;
    space_.with_ballast_room([&]() IN_TRANSACTION { journal_.append(record_); });
  }
  ++appended_records_;
  journaled_bytes_ += record_.size();
  pending_bytes_ =
      pending_.size() * kMemoryBytesPerChange + journaled_bytes_ / kJournalBytesPerMemoryByte;
  record_.clear();
  if (record_.capacity() > kLargeValueBytes) record_.shrink_to_fit();
  checkpointer_.schedule(pending_bytes_ >= checkpoint_bytes_ ? Duration() : kCheckpointDelay);
}

void Index::warm(KeyRange range, size_t row_count) const {
  Database::Reader reader(database_);
  BlockCursor cursor(reader, std::move(range), BlockCursor::Fetch::kAhead);
  while (row_count > 0 && cursor.next()) --row_count;
}

bool Index::is_cached(std::string_view key) const {
  Database::Reader reader(database_);
  return is_block_row_cached(reader, key);
}

std::optional<Journal::Position> Index::record_sync(Operation operation, std::string_view fields,
                                                    uint64_t& covered) {
  if (pending_.empty()) return std::nullopt;  // a checkpoint is about to empty the journal
  // This record is no reason for another sync.
  if (covered == appended_records_) ++covered;
  Encoder{record_}(operation, fields);
  finish_change();
  return journal_.end();
}

void Index::sync() {
  // Callers that wait here together share one sync.
  const uint64_t wanted = appended_records_;
  const std::lock_guard lock(sync_mutex_);
  health_.check();
  if (synced_records_ >= wanted) return;
  uint64_t covered = appended_records_;
  // After a failed sync the kernel forgets the dirty pages, so a second try would prove nothing.
  health_.vital([&] {
    content_.sync();
    ReadTransaction before(*this);
    const auto end =
        record_sync(Operation::kContentSynced, encode(appended_records_ - covered), covered);
    before.end();
    journal_.sync();
    const ReadTransaction after(*this);
    if (end) record_sync(Operation::kJournalSynced, encode(*end), covered);
  });
  synced_records_ = covered;
}

void Index::sync_with_evidence() {
  sync();
  const std::lock_guard lock(sync_mutex_);
  health_.vital([&] { journal_.sync(); });
}

void Index::checkpoint() {
  const std::lock_guard lock(checkpoint_mutex_);
  const bool too_many_wait = waiting_bytes_ > allowed_waiting_bytes_;
  // First, so that the commit has every change on which the pruning relied. A commit that writes
  // the log anew has no memory to spare for it.
  BlockMerge merge;
  if (too_many_wait && !waiting_.is_log_overgrown()) {
    health_.vital([&] { merge = plan_merge(database_, waiting_, prune_); });
  }
  ReadTransaction turning(*this);
  if (pending_.empty() && !too_many_wait) return;
  const Journal::Mark mark = journal_.next_turn();
  committing_.swap(pending_);
  pending_bytes_ = journaled_bytes_ = 0;
  turning.end();
  announce_room();

  sync();
  const std::optional<KeyRange> merged = merge.range;
  health_.vital([&] {
    commit(mark, std::move(merge));
    journal_.discard_before(mark);
  });
  absorb_commit(merged);
  // A small excess waits for the next checkpoint, as a commit of its own would double the requests.
  if (waiting_bytes_ > allowed_waiting_bytes_ + checkpoint_bytes_ / 4) checkpointer_.schedule();
}

void Index::forget_damaged_journal() {
  const std::lock_guard lock(checkpoint_mutex_);
  last_.damage_is_unrecorded = false;
}

void Index::commit(const Journal::Mark& mark, BlockMerge merge) {
  waiting_.log(merge.range, committing_, merge.stored);
  Batch batch = batch_of(merge.stored);
  for (const auto& [key, value] : committing_) {
    if (!is_kept_in_blocks(key)) batch.emplace_back(key, value);
  }
  last_.journal = mark;
  space_.with_ballast_room([&] {
    commit_with_checkpoint(database_, std::move(batch), last_);
    turn_file_.write_at(0, bytes_of(mark.turn));
  });
  database_.keep_room_to_grow(space_.room_for_index() / 2);
}

void Index::absorb_commit(const std::optional<KeyRange>& merged) {
  if (merged) {
    const ReadTransaction transaction(*this);
    waiting_.forget(*merged);
  }
  while (!committing_.empty()) {
    Changes unneeded;  // freed after the lock is released
    const ReadTransaction transaction(*this);
    unneeded = waiting_.absorb(committing_, kRowsAbsorbedAtOnce);
  }
  count_waiting(merged.has_value());
}

void Index::count_waiting(bool blocks_have_changed) {
  waiting_bytes_ = waiting_.rows().memory_bytes();
  if (!blocks_have_changed) return;
  const auto in_proportion =
      static_cast<uint64_t>(kWaitingBytesForOneBlock * std::sqrt(count_blocks(database_)));
  allowed_waiting_bytes_ = std::min(space_.memory.waiting_bytes, in_proportion);
}

}  // namespace piecefs
