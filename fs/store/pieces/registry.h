// The pieces that are in memory, and what their being open means for everyone else.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "fs/store/catalog/catalog.h"
#include "fs/store/content/contents.h"
#include "fs/store/store.h"

namespace piecefs {

class StoredPiece;

class Registry {
 public:
  Registry(Catalog& store_catalog, Contents& store_contents, Space& store_space)
      : catalog(store_catalog), contents(store_contents), space(store_space) {}

  // The one object for the version's inode.
  std::shared_ptr<StoredPiece> piece_for(const PieceName& name, const Version& version);
  // A piece of a new inode, which has its name but no version yet.
  std::shared_ptr<StoredPiece> new_draft(const PieceName& name,
                                         const Attributes& attributes) IN_TRANSACTION;
  // Without the lock, as a piece is destroyed.
  void forget(uint64_t inode);

  // Whether a draft or a live version has the name.
  bool has_piece(const PieceName& name) IN_TRANSACTION;
  bool has_draft_in(DirectoryId directory) const IN_TRANSACTION;
  // Below blobs/.
  std::vector<std::string> paths_of_drafts() const IN_TRANSACTION;
  // Whether a piece or a directory has the name.
  bool is_taken(const PieceName& name) IN_TRANSACTION;
  // Deletes the draft or live version of a name. Returns whether it had one.
  bool vacate(const PieceName& name) IN_WRITE_TRANSACTION;
  // Refuses unless a piece may take the name, and then vacates it.
  void make_way(const PieceName& name, bool may_replace) IN_WRITE_TRANSACTION;
  // The path of a name that a piece is about to take. Refuses one where no piece can be.
  std::string path_for_new(const PieceName& name) IN_TRANSACTION;
  std::vector<uint64_t> slots_of(const PieceName& name) IN_TRANSACTION;

  // For a listing. The id stays that of the directory through its renames.
  std::shared_ptr<const DirectoryId> track_listing(DirectoryId directory) IN_TRANSACTION;
  void redirect_listings(DirectoryId directory, DirectoryId successor) IN_TRANSACTION;

  // Whose bytes must stay, even if they are deleted.
  SeqSet open_versions() const IN_TRANSACTION;
  SeqSet versions_open_for_writing() const IN_TRANSACTION;

  Catalog& catalog;
  Contents& contents;
  Space& space;

  std::map<std::string, StoredPiece*, std::less<>> drafts
      UNDER_INDEX_LOCK;  // by name key; a draft is always open
  std::unordered_set<const StoredPiece*> open UNDER_INDEX_LOCK;
  SeqSet replaced UNDER_INDEX_LOCK;  // by uploads that are still open
  std::atomic<Ending> ending = Ending::kNone;
  SeqSet reclaiming
      UNDER_INDEX_LOCK;  // whose bytes are going now, so that they can no longer be opened
  // Held through a directory's rename, and to prune directories or take stock of all pieces.
  // Outermost of all locks.
  std::mutex directory_rename_mutex;

 private:
  std::shared_ptr<StoredPiece> remember(std::shared_ptr<StoredPiece> piece);

  std::vector<std::weak_ptr<DirectoryId>> listed_ UNDER_INDEX_LOCK;

  std::mutex pieces_mutex_;  // innermost of all locks
  std::unordered_map<uint64_t, std::weak_ptr<StoredPiece>> pieces_;
};

}  // namespace piecefs
