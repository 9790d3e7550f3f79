// The directories below blobs/ and .trash/, all of them in memory. Needs the index's lock.
//
// Pieces' names hang only on directories of blobs/. A directory of the trash shows the trashed
// pieces of its twin there, so a twin that a client removes stays on, hidden, while it has any.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "fs/store/base/version.h"
#include "fs/store/index/index.h"

namespace piecefs {

struct Directory {
  DirectoryId id = 0;
  DirectoryId parent = 0;
  std::string name;
  Attributes attributes;
  bool hidden = false;
  bool unindexed = false;  // it was adopted, and may have entries that only the disk knows
  std::map<std::string, DirectoryId, std::less<>> children;

  void fields(auto& visit) { visit(parent, name, attributes, hidden, unindexed); }
};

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

class Directories {
 public:
  // `root_attributes` are for a new store's roots.
  Directories(Index& index, const Attributes& root_attributes);

  // These two give hidden directories too, and null for none.
  Directory* find(DirectoryId id);
  Directory* child(const Directory& parent, std::string_view name);
  // Null unless clients can see it.
  Directory* visible_child(const Directory& parent, std::string_view name);
  // ENOENT unless clients can see it.
  Directory& visible(DirectoryId id);
  Directory* follow(DirectoryId from, const Route& route);

  // Empty unless its directory exists, hidden or not.
  std::optional<PieceName> name_at(const PiecePath& path);
  Route route_to(const Directory& directory);
  bool in_trash(const Directory& directory);
  // Empty for a directory that can show no pieces, such as a root.
  std::optional<View> view_of(const Directory& directory);
  // Below its root.
  std::string path_of(const PieceName& name);
  std::vector<DirectoryId> hidden() const;
  size_t count() const { return all_.size(); }
  const std::set<DirectoryId>& unindexed() const { return unindexed_; }
  // Whether that is so of the directory or of one below it.
  bool has_unindexed(const Directory& directory) const;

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
  // Forgets a directory and all below it. No name may hang on any of them.
  void forget(Directory& directory) IN_WRITE_TRANSACTION;

 private:
  Index& index_;
  std::unordered_map<DirectoryId, Directory> all_;
  std::set<DirectoryId> unindexed_;
  DirectoryId next_id_ = kTrashRoot + 1;
};

}  // namespace piecefs
