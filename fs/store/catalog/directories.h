// The directories below blobs/ and .trash/.
//
// Pieces' names hang only on directories of blobs/. A directory of the trash shows the trashed
// pieces of its twin there, so a twin that a client removes stays on, hidden, while it has any.
//
// A pointer, a reference or a route lasts until the transaction ends.
#pragma once

#include "fs/store/catalog/directory_rows.h"
#include "fs/store/catalog/seq_set.h"
#include "gc/piece_id.h"

namespace piecefs {

// The names on the way from a root down to a directory.
using Route = std::vector<std::string_view>;

// Of a piece's path below blobs/. The views point into `path`.
struct PiecePath {
  explicit PiecePath(std::string_view path);

  Route route;
  std::string leaf;
};

// The pieces that a directory shows.
struct View {
  DirectoryId names = 0;  // the directory of blobs/ that they hang on
  std::string day;        // in the trash; empty for live pieces

  bool live() const { return day.empty(); }
};

constexpr const char* kUnindexedSet = "unindexed";

struct DirectoryCounters {
  static std::string key() { return key_in(Table::kCounters, "directory"); }

  // Ids are never used again: the ledger and the kernel may remember one that was forgotten.
  DirectoryId next_id = kTrashRoot + 1;
  uint64_t count = 2;

  void fields(auto& visit) { visit(next_id, count); }
};

class Directories {
 public:
  // `root_attributes` are for a new store's roots.
  Directories(Index& index, const Attributes& root_attributes, uint64_t cache_bytes);

  // These two give hidden directories too, and null for none.
  Directory* find(DirectoryId id) IN_TRANSACTION;
  Directory* child(const Directory& parent, std::string_view name) IN_TRANSACTION {
    return rows_.child(parent, name);
  }
  // Null unless clients can see it.
  Directory* visible_child(const Directory& parent, std::string_view name) IN_TRANSACTION;
  // ENOENT unless clients can see it.
  Directory& visible(DirectoryId id) IN_TRANSACTION;
  Directory* follow(DirectoryId from, const Route& route) IN_TRANSACTION;

  // Copies of the first `most` in order of name, from `first_name` on, hidden or not.
  std::vector<Directory> children(const Directory& parent, std::string_view first_name,
                                  size_t most) IN_TRANSACTION;
  bool has_children(const Directory& parent) IN_TRANSACTION {
    return !children(parent, "", 1).empty();
  }
  // Whether any of them passes `test`.
  bool any_child(const Directory& parent,
                 const std::function<bool(const Directory&)>& test) IN_TRANSACTION;
  // Visits copies of them without the lock, a batch in each transaction.
  void for_each_child(DirectoryId parent,
                      const std::function<void(const Directory&)>& visit) OUTSIDE_TRANSACTION;

  // These read from disk what a transaction is about to need.
  void warm(DirectoryId id, std::optional<std::string_view> child_name = {}) OUTSIDE_TRANSACTION {
    rows_.warm(id, child_name);
  }
  void warm_children(DirectoryId parent, std::string_view first_name,
                     size_t most) OUTSIDE_TRANSACTION;

  // Empty unless its directory exists, hidden or not.
  std::optional<PieceName> name_at(const PiecePath& path) IN_TRANSACTION;
  Directory& parent_of(const Directory& directory) IN_TRANSACTION;
  Route route_to(const Directory& directory) IN_TRANSACTION;
  bool in_trash(const Directory& directory) IN_TRANSACTION;
  // Whether an id names it, or one above it in its namespace. Any id will do if `id` is empty.
  bool is_named_by(const Directory& directory, const std::optional<PieceId>& id) IN_TRANSACTION;
  // Whether it is so named, or may spell the first digits of such a one below it.
  bool may_expire(const Directory& directory) IN_TRANSACTION;
  // Empty for a directory that can show no pieces, such as a root.
  std::optional<View> view_of(const Directory& directory) IN_TRANSACTION;
  // Below its root.
  std::string path_of(const PieceName& name) IN_TRANSACTION;
  size_t count() const IN_TRANSACTION { return counters_.count; }
  const SeqSet& unindexed() const IN_TRANSACTION { return *unindexed_; }
  // Whether that is so of the directory or of one below it.
  bool has_unindexed(const Directory& directory) IN_TRANSACTION;

  // Makes the directory, or shows the hidden one of that name again. A new one is unindexed if its
  // parent is, because the disk may have it already.
  Directory& make(Directory& parent, std::string_view name,
                  const Attributes& attributes) IN_WRITE_TRANSACTION;
  // Goes down `route` from `root`. Wherever a directory is missing or hidden, `make_step` gives the
  // one to go on in, or null to give up.
  using StepMaker = std::function<Directory*(Directory& parent, size_t depth, Directory* hidden)>;
  Directory* make_route(DirectoryId root, const Route& route,
                        const StepMaker& make_step) IN_WRITE_TRANSACTION;
  // Finds the directory at `route` below blobs/. What is missing on the way is made, hidden.
  Directory& make_hidden(const Route& route, const Attributes& attributes) IN_WRITE_TRANSACTION;
  void mark_unindexed(Directory& directory, bool unindexed) IN_WRITE_TRANSACTION;
  void save(const Directory& directory) IN_WRITE_TRANSACTION;
  void touch(Directory& directory, Time now) IN_WRITE_TRANSACTION;
  // Gives `successor` the inode of `directory`, which gets an unused one.
  void pass_inode_on(Directory& directory, Directory& successor) IN_WRITE_TRANSACTION;
  // Forgets a directory and all below it. No name may hang on any of them.
  void forget(Directory& directory) IN_WRITE_TRANSACTION;
  // Erases some of the rows below forgotten directories. Returns false once there are none.
  bool erase_forgotten() OUTSIDE_TRANSACTION;

 private:
  void erase(const Directory& directory) IN_WRITE_TRANSACTION;
  void save_counters() IN_WRITE_TRANSACTION;

  Index& index_;
  DirectoryRows rows_;
  DirectoryCounters counters_ UNDER_INDEX_LOCK;
  // These are sets of ids.
  StoredSeqSet unindexed_ UNDER_INDEX_LOCK;
  StoredSeqSet forgotten_ UNDER_INDEX_LOCK;  // whose children still have rows
};

}  // namespace piecefs
