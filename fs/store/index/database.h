// LMDB, as one ordered table of byte strings. Commits are synced. Damage stops the store.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/file.h"

struct MDB_env;
struct MDB_txn;
struct MDB_cursor;

namespace piecefs {

// New values by key. An empty optional erases its key.
using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;
// Beside its key and value: a node of the map, and the allocations of its strings.
constexpr uint64_t kMemoryBytesPerChange = 150;

// The same as views, for a commit that gathers several such maps without copying them.
using Batch = std::vector<std::pair<std::string_view, std::optional<std::string_view>>>;
Batch batch_of(const Changes& changes);

struct Row {
  std::string_view key;
  std::string_view value;
};

struct KeyRange {
  std::string start;
  std::string end;  // not included

  static KeyRange of_key(std::string_view key);
  // Those that have `prefix`, from `start` on.
  static KeyRange under(std::string_view prefix, std::string_view start = {});
};

// One device request. With its seal and LMDB's header, such a value fills 512 KiB.
constexpr size_t kLargeValueBytes = 512 * 1024 - 64;

class Database {
 public:
  // One consistent state, for one thread at a time. The views that it gives live as long as it
  // does, and are not read yet. While it lives LMDB reuses no page, so none may be kept waiting on
  // a client.
  class Reader {
   public:
    explicit Reader(const Database& database);
    Reader(const Reader&) = delete;
    ~Reader();

    std::optional<std::string_view> get(std::string_view key);
    // The first row at or after `key`, and then each row after the last that was sought or got.
    std::optional<Row> seek(std::string_view key);
    std::optional<Row> next();

   private:
    std::optional<Row> move_cursor(std::string_view key, int operation);

    unsigned table_;
    MDB_txn* transaction_ = nullptr;
    MDB_cursor* cursor_ = nullptr;
  };

  explicit Database(const File& directory);

  // Whether the file ends before its last page. A commit that was interrupted may leave it so.
  bool cut_short() const;
  // Without free pages.
  uint64_t used_bytes() const;
  void commit(const Batch& batch);
  // Has the filesystem set room aside for the free pages that the file will gather, unless that
  // takes more than `most_bytes`. Once a disk is full, its free space is the small holes of
  // deleted pieces, and a block that lay in those would cost a seek for each.
  void keep_room_to_grow(uint64_t most_bytes);

  // LMDB needs a run of free pages for a large value, and runs of mixed lengths would leave its
  // file full of gaps. So each is padded to this size, which is the same for nearly all.
  static size_t padded_size(size_t bytes);
  // Starts reading a part of a value from disk, in few requests.
  static void prefetch(std::string_view bytes);
  static bool is_cached(std::string_view bytes);

 private:
  uint64_t expected_bytes() const;

  std::unique_ptr<MDB_env, void (*)(MDB_env*)> environment_;
  unsigned table_ = 0;
  File file_;
};

// As it ends, the pages of a value that were not in the kernel's cache before leave it again.
class CacheVisit {
 public:
  explicit CacheVisit(std::string_view value);
  CacheVisit(const CacheVisit&) = delete;
  ~CacheVisit();

 private:
  const std::span<char> pages_;
  const std::vector<unsigned char> earlier_flags_;
};

}  // namespace piecefs
