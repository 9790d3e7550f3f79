// The pieces that are in memory, and what their being open means for everyone else.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "fs/store/catalog/catalog.h"
#include "fs/store/content/contents.h"

namespace piecefs {

class Piece;

// How the mount has ended, which says what the files that are still open amount to.
enum class Ending {
  kNone,
  kUnmounted,  // clients have closed them, as a rule, and the kernel did not get to say so
  kCutOff,     // clients may still have them open
};

// Below blobs/. With a slot in front, it is still a path that the kernel takes.
constexpr size_t kLongestPathBytes = 4000;

// Needs the index's lock, except where it says otherwise.
class Registry {
 public:
  Registry(Catalog& store_catalog, Contents& store_contents, Space& store_space)
      : catalog(store_catalog), contents(store_contents), space(store_space) {}

  // The one object for the version's inode.
  std::shared_ptr<Piece> piece_for(const PieceName& name, const Version& version);
  // A piece of a new inode, which has its name but no version yet.
  std::shared_ptr<Piece> new_draft(const PieceName& name, const Attributes& attributes);
  // Without the lock, as a piece is destroyed.
  void forget(uint64_t inode);

  // Whether a draft or a live version has the name.
  bool has_piece(const PieceName& name);
  // Whether a piece or a directory has the name.
  bool is_taken(const PieceName& name);
  // Deletes the draft or live version of a name. Returns whether it had one.
  bool vacate(const PieceName& name);
  // Refuses unless a piece may take the name, and then vacates it.
  void make_way(const PieceName& name, bool may_replace);
  // The path of a name that a piece is about to take. Refuses one where no piece can be.
  std::string path_for_new(const PieceName& name);
  std::vector<uint64_t> slots_of(const PieceName& name);

  // Whose bytes must stay, even if they are deleted.
  SeqSet open_versions() const;
  SeqSet versions_open_for_writing() const;

  Catalog& catalog;
  Contents& contents;
  Space& space;

  std::map<std::string, Piece*, std::less<>> drafts;  // by name key; a draft is always open
  std::unordered_set<const Piece*> open;
  SeqSet replaced;  // by uploads that are still open
  std::atomic<Ending> ending = Ending::kNone;
  SeqSet reclaiming;  // whose bytes are going now, so that they can no longer be opened

 private:
  std::shared_ptr<Piece> remember(std::shared_ptr<Piece> piece);

  std::mutex pieces_mutex_;  // innermost of all locks
  std::unordered_map<uint64_t, std::weak_ptr<Piece>> pieces_;
};

}  // namespace piecefs
