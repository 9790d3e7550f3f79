// The store's ordered table, and the one lock over it and over all state that mirrors it.
//
// A change goes to the journal before it returns, and waits in memory until a checkpoint commits it
// to LMDB. So it survives a kill at once, and a power cut after sync() or within five seconds.
// Content is always synced before the journal or LMDB, and a replay checks what was not.
//
// Nothing is handed out unchecked, and a row that is not found is absent. Damage stops the store.
#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "fs/store/base/health.h"
#include "fs/store/base/layout.h"
#include "fs/store/base/space.h"
#include "fs/store/index/block_merge.h"
#include "fs/store/index/keys.h"
#include "fs/store/index/layers.h"
#include "fs/store/index/locking.h"
#include "fs/store/index/replay.h"
#include "fs/store/index/waiting_rows.h"
#include "util/worker.h"

namespace piecefs {

class Index {
 public:
  // Some of LMDB's own rows at one moment. Any thread may read them, without the lock.
  class Snapshot {
   public:
    // Not thread-safe itself; the rows are, and live as long as the snapshot. Their values are not
    // read until they are unsealed.
    std::vector<Row> sealed_rows();

   private:
    friend class Index;
    KeyRange range_;
    std::unique_ptr<Database::Reader> reader_;
    Changes changes_;
  };

  static void create(const Layout& layout);
  // Replays the journal. Refuses an index that is missing, damaged, foreign or out of date.
  Index(const Layout& layout, Health& health, Space& space, IndexedContent& content);
  // Checkpoints call it outside any transaction. An empty one keeps every row.
  void set_pruner(RowPruner prune) OUTSIDE_TRANSACTION;

  std::optional<std::string> get(std::string_view key) const IN_TRANSACTION;
  // Visits rows of one table in order. `visit` must change nothing.
  void scan(const KeyRange& range, const RowVisitor& visit) const IN_TRANSACTION;
  void for_each(Table table, const std::function<void(const Row&)>& visit) const IN_TRANSACTION;
  Snapshot snapshot(KeyRange range) const IN_TRANSACTION;
  // Whether get() would not even look at LMDB.
  bool is_in_memory(std::string_view key) const IN_TRANSACTION {
    return find_uncommitted(key) != nullptr || waiting_.rows().find(key);
  }
  // Differs from one transaction to the next.
  uint64_t transaction_number() const { return transaction_number_; }

  // In the tables that are kept in blocks, no value may be empty, as that stands for none.
  void put(std::string key, std::string value) IN_WRITE_TRANSACTION;
  void erase(std::string key) IN_WRITE_TRANSACTION;
  // A replay ends before this change unless the content holds `claim`.
  void claim(std::string_view claim) IN_WRITE_TRANSACTION;

  // These two are for the tables in blocks. The first reads rows from disk now, so that nobody
  // waits for the disk while the lock is held.
  void warm(KeyRange range, size_t row_count = 1) const OUTSIDE_TRANSACTION;
  bool is_cached(std::string_view key) const;
  void sync() OUTSIDE_TRANSACTION;
  // Also syncs the record of that sync, so that damage to the journal never passes for a crash.
  void sync_with_evidence() OUTSIDE_TRANSACTION;
  void checkpoint() OUTSIDE_TRANSACTION;
  // Call once a damaged journal has been made up for. The next checkpoint stores that.
  void forget_damaged_journal() OUTSIDE_TRANSACTION;

 private:
  friend class ReadTransaction;
  friend class WriteTransaction;

  void recover() IN_TRANSACTION;
  const std::optional<std::string>* find_uncommitted(std::string_view key) const IN_TRANSACTION;
  // The steps of a checkpoint, which covers every change before `mark`.
  void commit(const Journal::Mark& mark, BlockMerge merge);
  void absorb_commit(const std::optional<KeyRange>& merged);
  void count_waiting(bool blocks_have_changed);
  // Journals a step of a sync that covers the first `covered` records, and gives the journal's end.
  std::optional<Journal::Position> record_sync(Operation operation, std::string_view fields,
                                               uint64_t& covered) IN_TRANSACTION;
  bool is_overloaded() const;
  void wait_for_room();
  void announce_room();
  // Journals what has been put and erased.
  void finish_change() IN_TRANSACTION;

  const Layout& layout_;
  Health& health_;
  Space& space_;
  IndexedContent& content_;
  const uint64_t checkpoint_bytes_;  // of changes in memory, at which a checkpoint starts
  Database database_;
  File turn_file_;

  // Lock order: checkpoint_mutex_, sync_mutex_, mutex_.
  std::mutex checkpoint_mutex_;  // guards the next two
  Checkpoint last_;
  RowPruner prune_;
  std::mutex sync_mutex_;  // guards synced_records_
  uint64_t synced_records_ = 0;
  std::atomic<uint64_t> appended_records_ = 0;
  std::atomic<uint64_t> pending_bytes_ = 0;  // about what pending_ takes
  std::atomic<uint64_t> waiting_bytes_ = 0;
  std::atomic<uint64_t> allowed_waiting_bytes_ = 0;  // beyond it, checkpoints merge
  std::mutex room_mutex_;                            // innermost
  std::condition_variable room_;

  mutable std::mutex mutex_;  // guards the members below
  Journal journal_;
  Changes pending_ UNDER_INDEX_LOCK;  // since the last checkpoint began
  // These two change only under checkpoint_mutex_ as well, so either lock is enough to read them.
  Changes committing_;  // on their way into LMDB
  WaitingRows waiting_;
  uint64_t transaction_number_ = 0;
  uint64_t journaled_bytes_ UNDER_INDEX_LOCK = 0;  // in this turn
  std::string record_ UNDER_INDEX_LOCK;            // of the change under way

  Worker checkpointer_;
};

// Holds the index's lock until it ends. Under it no row changes, though state that is only in
// memory may. Starting one throws EIO if the store has stopped.
class PIECEFS_CHECKED(scoped_lockable) ReadTransaction {
 public:
  explicit ReadTransaction(Index& index) PIECEFS_CHECKED(acquire_capability(any_transaction));
  ~ReadTransaction() PIECEFS_CHECKED(release_capability()) {}  // NOLINT: clang needs a body here

  void end() PIECEFS_CHECKED(release_capability()) { lock_.unlock(); }

 private:
  std::unique_lock<std::mutex> lock_;
};

// The same, and as it ends it journals what was put and erased, as one record. An exception may end
// it only before anything has changed: a later one stops the store.
class PIECEFS_CHECKED(scoped_lockable) WriteTransaction {
 public:
  explicit WriteTransaction(Index& index)
      PIECEFS_CHECKED(acquire_capability(any_transaction, write_transaction));
  ~WriteTransaction() noexcept(false) PIECEFS_CHECKED(release_capability());

  void end() PIECEFS_CHECKED(release_capability());

 private:
  void commit() PIECEFS_CHECKED(no_thread_safety_analysis);

  Index& index_;
  const int earlier_exceptions_ = std::uncaught_exceptions();
  std::unique_lock<std::mutex> lock_;
};

}  // namespace piecefs
