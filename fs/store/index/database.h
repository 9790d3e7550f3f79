// LMDB, as one ordered table of byte strings. Commits are synced. Damage stops the store.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "util/file.h"

struct MDB_env;
struct MDB_txn;
struct MDB_cursor;

namespace piecefs {

// New values by key. An empty optional erases its key.
using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;

struct Row {
  std::string_view key;
  std::string_view value;
};

class Database {
 public:
  // One consistent state, for one thread at a time. The views that it gives live as long as it
  // does. While it lives LMDB reuses no page, so none may be kept waiting on a client.
  class Reader {
   public:
    explicit Reader(const Database& database);
    Reader(const Reader&) = delete;
    ~Reader();

    std::optional<std::string_view> get(std::string_view key);
    // The first row at or after `key`, and then each row after that.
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
  void commit(const Changes& changes);

  // Starts reading a large value from disk, in few requests.
  static void prefetch(std::string_view value);

 private:
  uint64_t expected_bytes() const;

  std::unique_ptr<MDB_env, void (*)(MDB_env*)> environment_;
  unsigned table_ = 0;
  File file_;
};

}  // namespace piecefs
