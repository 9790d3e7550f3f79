// The rows of directories, and a bounded cache of those that were used lately.
//
// A directory is stored under its parent and name, so that a look-up is one row and a listing one
// scan. A second row leads there from its id.
#pragma once

#include <list>
#include <unordered_map>

#include "fs/store/index/index.h"
#include "fs/store/names.h"

namespace piecefs {

struct Directory {
  DirectoryId id = 0;
  DirectoryId parent = 0;  // 0 for a root
  std::string name;
  Attributes attributes;
  bool hidden = false;
  bool unindexed = false;     // it was adopted, and may have entries that only the disk knows
  bool had_children = false;  // if it never had any, looking for one reads nothing
  std::optional<uint64_t> inode_since_rename;

  uint64_t inode() const { return inode_since_rename.value_or(id); }
  static Directory root(DirectoryId id, const Attributes& attributes);
  void fields(auto& visit) {
    visit(id, attributes, hidden, unindexed, had_children);
    visit.unless_at_end(inode_since_rename);
  }
};

// Under its parent and name, and under its id.
std::pair<std::string, std::string> directory_row(const Directory& directory);
std::pair<std::string, std::string> directory_id_row(const Directory& directory);

// A pointer or a reference to a directory lasts until the transaction ends, or until it is erased.
class DirectoryRows {
 public:
  // `root_attributes` are for a new store's roots.
  DirectoryRows(Index& index, const Attributes& root_attributes, uint64_t cache_bytes);

  // Null for none.
  Directory* find(DirectoryId id) IN_TRANSACTION;
  Directory* child(const Directory& parent, std::string_view name) IN_TRANSACTION;
  // Copies of the first `most` in order of name, from `first_name` on.
  std::vector<Directory> children(DirectoryId parent, std::string_view first_name,
                                  size_t most) const IN_TRANSACTION;

  Directory& insert(const Directory& directory) IN_WRITE_TRANSACTION;
  void save(const Directory& directory) IN_WRITE_TRANSACTION;
  void erase(const Directory& directory) IN_WRITE_TRANSACTION;

  // These read from disk what finding the directory, and its child or children, will need.
  void warm(DirectoryId id, std::optional<std::string_view> child_name = {}) OUTSIDE_TRANSACTION;
  void warm_children(DirectoryId parent, std::string_view first_name,
                     size_t most) const OUTSIDE_TRANSACTION;

 private:
  struct Cached {
    Directory directory;
    uint64_t last_transaction = 0;
  };
  using Line = std::list<Cached>;  // least recently used first

  Directory* find_cached(DirectoryId id) IN_TRANSACTION;
  Directory* find_by_key(const std::string& key) IN_TRANSACTION;
  Directory& use(Line::iterator cached) IN_TRANSACTION;
  Directory& cache(Directory directory) IN_TRANSACTION;
  void uncache(Line::iterator cached) IN_TRANSACTION;
  // Returns its parent if that may have to be read too, or else 0.
  DirectoryId warm_one(DirectoryId id) OUTSIDE_TRANSACTION;

  Index& index_;
  const size_t most_cached_;
  std::array<Directory, 2> roots_ UNDER_INDEX_LOCK;
  Line line_ UNDER_INDEX_LOCK;
  std::unordered_map<DirectoryId, Line::iterator> by_id_ UNDER_INDEX_LOCK;
  std::unordered_map<std::string, Line::iterator> by_key_ UNDER_INDEX_LOCK;
};

}  // namespace piecefs
