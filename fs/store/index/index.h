// The store's ordered table, and the one lock over it and over all state that mirrors it.
//
// A change goes to the journal before it returns, and waits in memory until a checkpoint commits it
// to LMDB. So it survives a kill at once, and a power cut after sync() or within five seconds.
// Content is always synced before the journal or LMDB, and a replay checks what was not.
#pragma once

#include <mutex>
#include <vector>

#include "fs/store/base/health.h"
#include "fs/store/base/layout.h"
#include "fs/store/base/space.h"
#include "fs/store/index/database.h"
#include "fs/store/index/journal.h"
#include "fs/store/index/keys.h"
#include "fs/store/index/locking.h"
#include "util/worker.h"

namespace piecefs {

// The bytes that rows refer to, which live outside the index.
class IndexedContent {
 public:
  virtual ~IndexedContent() = default;
  // Makes everything that was written so far durable.
  virtual void sync() = 0;
  // Whether the content that a journal record claimed has reached the disk whole.
  virtual bool holds(std::string_view claim) = 0;
  // Called before a replay gives up changes that had been synced.
  virtual void note_damaged_journal() = 0;
};

class Index {
 public:
  using Visitor = std::function<bool(const Row&)>;  // returns false to stop

  // The rows under one prefix at one moment. Any thread may read them, without the lock.
  class Snapshot {
   public:
    // Not thread-safe itself; the rows are, and live as long as the snapshot.
    std::vector<Row> rows();

   private:
    friend class Index;
    std::string prefix_;
    std::unique_ptr<Database::Reader> reader_;
    Changes changes_;
  };

  static void create(const Layout& layout);
  // Replays the journal. Refuses an index that is missing, cut short, foreign or out of date.
  Index(const Layout& layout, Health& health, Space& space, IndexedContent& content);

  std::optional<std::string> get(std::string_view key) const IN_TRANSACTION;
  // Visits the rows under `prefix` from `start` on, in order. `visit` must change nothing.
  void scan(std::string_view prefix, std::string_view start,
            const Visitor& visit) const IN_TRANSACTION;
  void for_each(Table table, const std::function<void(const Row&)>& visit) const IN_TRANSACTION;
  Snapshot snapshot(std::string prefix) const IN_TRANSACTION;

  void put(std::string key, std::string value) IN_WRITE_TRANSACTION;
  void erase(std::string key) IN_WRITE_TRANSACTION;
  // A replay ends before this change unless the content holds `claim`.
  void claim(std::string_view claim) IN_WRITE_TRANSACTION;

  // Reads rows' pages from disk now, so that nobody waits for the disk while the lock is held.
  void warm(std::string_view start, size_t row_count = 1) const OUTSIDE_TRANSACTION;
  void sync() OUTSIDE_TRANSACTION;
  void checkpoint() OUTSIDE_TRANSACTION;

 private:
  friend class ReadTransaction;
  friend class WriteTransaction;
  struct Checkpoint;

  void recover() IN_TRANSACTION;
  bool replay_record(std::string_view record, bool synced) IN_TRANSACTION;
  // The two halves of a checkpoint, which covers every change before `mark`.
  void seal(const Journal::Mark& mark) IN_TRANSACTION;
  void commit(const Journal::Mark& mark);
  // Journals that the content of the first `covered` records is durable. Returns whether that
  // added the very next record.
  bool record_sync(uint64_t covered);
  void wait_for_room();
  // Journals what has been put and erased.
  void finish_change() IN_TRANSACTION;

  const Layout& layout_;
  Health& health_;
  Space& space_;
  IndexedContent& content_;
  Database database_;
  File turn_file_;

  // Lock order: checkpoint_mutex_, sync_mutex_, mutex_.
  std::mutex checkpoint_mutex_;
  std::mutex sync_mutex_;  // guards synced_records_
  uint64_t synced_records_ = 0;
  std::atomic<uint64_t> appended_records_ = 0;
  std::atomic<size_t> pending_load_ = 0;

  mutable std::mutex mutex_;  // guards the members below
  Journal journal_;
  Changes pending_ UNDER_INDEX_LOCK;     // since the last checkpoint began
  Changes committing_;                   // on their way into LMDB
  std::string record_ UNDER_INDEX_LOCK;  // of the change under way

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
