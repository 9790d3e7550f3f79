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

  // Runs `action` under the lock.
  auto read(auto action) {
    const std::lock_guard lock(mutex_);
    health_.check();
    return action();
  }

  // Runs `action` under the lock, and journals what it put and erased as one record. `action` may
  // refuse by throwing, but only before it changes anything: a later failure stops the store.
  auto change(auto action) {
    wait_for_room();
    return read([&] {
      try {
        if constexpr (std::is_void_v<decltype(action())>) {
          action();
          finish_change();
        } else {
          auto result = action();
          finish_change();
          return result;
        }
      } catch (const std::exception& error) {
        if (!record_.empty()) health_.stop(error.what());
        throw;
      }
    });
  }

  // These need the lock.
  std::optional<std::string> get(std::string_view key) const;
  // Visits the rows under `prefix` from `start` on, in order. `visit` must change nothing.
  void scan(std::string_view prefix, std::string_view start, const Visitor& visit) const;
  void for_each(Table table, const std::function<void(const Row&)>& visit) const;
  Snapshot snapshot(std::string prefix) const;

  // These need change().
  void put(std::string key, std::string value);
  void erase(std::string key);
  // A replay ends before this change unless the content holds `claim`.
  void claim(std::string_view claim);

  // These must be called without the lock.
  // Reads rows' pages from disk now, so that nobody waits for the disk while the lock is held.
  void warm(std::string_view start, size_t row_count = 1) const;
  void sync();
  void checkpoint();

 private:
  struct Checkpoint;

  void recover();
  bool replay_record(std::string_view record, bool synced);
  // The two halves of a checkpoint, which covers every change before `mark`.
  void seal(const Journal::Mark& mark);
  void commit(const Journal::Mark& mark);
  void wait_for_room();
  void finish_change();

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
  Changes pending_;     // since the last checkpoint began
  Changes committing_;  // on their way into LMDB
  std::string record_;  // of the change under way

  Worker checkpointer_;
};

}  // namespace piecefs
