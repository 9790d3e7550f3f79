// What clients do with the directories of blobs/ and .trash/.
#pragma once

#include <functional>

#include "fs/store/pieces/indexer.h"
#include "fs/store/store.h"

namespace piecefs {

// Reads a directory a batch at a time, and holds nothing between batches. It resumes from a name,
// so every entry that stays is listed exactly once, whatever happens to the others.
class Listing {
 public:
  Listing(Registry& registry, DirectoryId directory);
  // Empty at the end.
  std::vector<ListedEntry> next();

 private:
  void follow_rename() IN_TRANSACTION;
  void list_directories(std::vector<ListedEntry>& entries) IN_TRANSACTION;
  void list_pieces(std::vector<ListedEntry>& entries) IN_TRANSACTION;

  Registry& registry_;
  DirectoryId directory_;
  std::shared_ptr<const DirectoryId> current_id_;  // differs after a rename
  enum class Phase { kDirectories, kPieces, kDone } phase_ = Phase::kDirectories;
  std::string next_name_;  // a directory's name, and then a piece's key
  View view_;
  Seq first_new_seq_ = 0;
};

// Thread-safe.
class DirectoryTree {
 public:
  DirectoryTree(Registry& registry, Indexer& indexer)
      : registry_(registry), catalog_(registry.catalog), indexer_(indexer) {}

  // Empty once it is removed.
  std::optional<Attributes> attributes(DirectoryId directory);
  void change_attributes(DirectoryId directory, const std::function<void(Attributes&)>& change);
  // Below blobs/ or .trash/, and "." for those two.
  std::string path(DirectoryId directory);
  // Indexes an adopted directory first, which moves what is no piece to files/.
  Listing list(DirectoryId directory);
  // It has no piece and no directory, and nothing else that indexing it finds.
  bool is_empty(DirectoryId directory);
  // Call before a command that has to reach all of the trash.
  void index_trash() { indexer_.index_trash(); }

  DirectoryNumbers make(DirectoryId parent, std::string_view name, const Attributes& attributes);
  void remove(DirectoryId parent, std::string_view name);

  // Makes every directory on `route` below blobs/ visible, and new ones
  // with the attributes for their depth. Gives the last, or null if a piece stands in the way.
  Directory* make_route(const Route& route,
                        const std::function<Attributes(size_t)>& for_depth) IN_WRITE_TRANSACTION;
  // Whether the sweep's day may have adopted pieces that it lacks so far.
  bool awaits_indexing(const Sweep& sweep) const IN_TRANSACTION;

 private:
  Directory& show(Directory& parent, std::string_view name,
                  const Attributes& attributes) IN_WRITE_TRANSACTION;
  bool shows_piece(const Directory& parent, std::string_view name) IN_TRANSACTION;

  Registry& registry_;
  Catalog& catalog_;
  Indexer& indexer_;
};

}  // namespace piecefs
