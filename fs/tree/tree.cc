#include "fs/tree/tree.h"

#include <cstdio>

#include "fs/tree/nodes/root.h"
#include "fs/tree/status/status_nodes.h"

namespace piecefs {
namespace {

// EXDEV makes `mv` copy and delete instead.
[[noreturn]] void cannot_be_atomic() { fail(EXDEV, "this rename cannot be atomic"); }

void check_flags(unsigned flags, unsigned supported) {
  if ((flags & ~supported) != 0) fail(EINVAL, "this kind of rename is not supported here");
}

void remove_other(DirectoryNode& stored, const std::string& name) {
  const OrdinaryPtr others = stored.find_others();
  if (others && others->child(name)) others->remove(name);
}

}  // namespace

struct Tree::Move {
  Node& from;
  const std::string& name;
  Node& to;
  const std::string& new_name;
  unsigned flags;

  bool may_replace() const { return (flags & RENAME_NOREPLACE) == 0; }
  // Null unless regular files there are pieces.
  DirectoryNode* to_pieces() const {
    auto* stored = dynamic_cast<DirectoryNode*>(&to);
    return stored != nullptr && !stored->is_root() ? stored : nullptr;
  }
};

Tree::Tree(Store& tree_store)
    : store(tree_store),
      files_{store},
      ordinary_root_(OrdinaryNode::root(files_)),
      blobs_(store, ordinary_root_->child("blobs"), kBlobsRoot),
      trash_(store, ordinary_root_->child(".trash"), kTrashRoot),
      refusals_(store.clock),
      control_(std::make_shared<ControlDirectory>(store, refusals_)),
      reserved_{{"blobs", std::make_shared<DirectoryNode>(
                              blobs_, DirectoryNumbers{kBlobsRoot, kBlobsRoot}, false)},
                {".trash",
                 std::make_shared<DirectoryNode>(trash_, DirectoryNumbers{kTrashRoot, kTrashRoot})},
                {"trash", make_fixed_link(".trash", {ACCESSPERMS, store.places().owner,
                                                     store.places().group, store.clock.now()})},
                {".control", control_},
                {".status", make_status_directory(store, refusals_)}},
      root_(make_root(ordinary_root_, reserved_)) {}

std::optional<Bookmark> Tree::bookmark(Node& node) try {
  if (const auto* stored = dynamic_cast<PieceNode*>(&node)) {
    const std::optional<Seq> seq = stored->piece->seq();
    if (seq) return Bookmark{inode_number(InodeKind::kPiece, stored->piece->inode()), *seq};
  } else if (const auto* directory = dynamic_cast<DirectoryNode*>(&node)) {
    return Bookmark{directory->inode, directory->id * 2 + (directory->in_trash() ? 1 : 0)};
  } else if (auto* ordinary = dynamic_cast<OrdinaryNode*>(&node)) {
    const auto place = ordinary->bookmark_place();
    if (place) return Bookmark{ordinary->inode(), place->directory, place->name};
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // the store has stopped
}

NodePtr Tree::find_again(const Bookmark& bookmark) {
  if (bookmark.is_piece()) return find_piece(bookmark.place);
  if (bookmark.is_directory()) {
    const DirectoryNumbers numbers{bookmark.place / 2, number_in_inode(bookmark.inode)};
    return std::make_shared<DirectoryNode>(bookmark.place % 2 == 1 ? trash_ : blobs_, numbers);
  }
  const OrdinaryPtr directory = files_.bookmarked_directory(bookmark.place);
  const OrdinaryPtr file = directory ? directory->child(bookmark.name) : nullptr;
  return file && file->inode() == bookmark.inode ? file : nullptr;
}

NodePtr Tree::find_piece(Seq seq) {
  std::shared_ptr<Piece> piece = store.find_by_seq(seq);
  return piece ? std::make_shared<PieceNode>(store, std::move(piece)) : nullptr;
}

void Tree::watch_ordinary_moves(OrdinaryFiles::MoveWatcher watcher) {
  files_.move_watcher = std::move(watcher);
}

OrdinaryPtr Tree::ordinary_side(Node& directory, const std::string& name) {
  if (&directory == root_.get()) {
    if (reserved_.contains(name)) fail(EPERM, "{} is a fixed part of the mount", name);
    return ordinary_root_;
  }
  if (auto* stored = dynamic_cast<DirectoryNode*>(&directory)) return stored->make_others();
  if (&directory == control_.get()) cannot_be_atomic();
  auto ordinary = std::dynamic_pointer_cast<OrdinaryNode>(directory.shared_from_this());
  if (!ordinary) fail(EPERM, "the status is read-only");
  return ordinary;
}

Tree::Renamed Tree::rename(Node& from, const std::string& name, Node& to,
                           const std::string& new_name, unsigned flags) {
  const Move move{from, name, to, new_name, flags};
  const NodePtr source = from.find(name);
  if (!source) fail(ENOENT, "there is no {}", name);
  auto* ordinary = dynamic_cast<OrdinaryNode*>(source.get());
  const bool plain = ordinary != nullptr && &to != control_.get() &&
                     dynamic_cast<DirectoryNode*>(&from) == nullptr &&
                     dynamic_cast<DirectoryNode*>(&to) == nullptr;
  check_flags(flags, plain ? RENAME_NOREPLACE | RENAME_EXCHANGE : RENAME_NOREPLACE);

  Renamed renamed{source->stat().st_ino};
  bool changed_kind = false;
  if (ordinary != nullptr) {
    changed_kind = move_ordinary(move, *ordinary);
  } else if (const auto* piece = dynamic_cast<PieceNode*>(source.get())) {
    changed_kind = move_piece(move, *piece);
  } else if (&from == control_.get() && &to == &from) {
    control_->rename(name, new_name);
  } else if (&from == control_.get() || dynamic_cast<DirectoryNode*>(&from) != nullptr) {
    cannot_be_atomic();
  } else {
    fail(EPERM, "{} is a fixed part of the mount", name);
  }
  if (changed_kind) renamed.became = to.find(new_name);
  return renamed;
}

std::vector<NodePtr> Tree::rename_directory(DirectoryNode& from, const std::string& name, Node& to,
                                            const std::string& new_name, unsigned flags) {
  check_flags(flags, RENAME_NOREPLACE);
  const Move move{from, name, to, new_name, flags};
  DirectoryNode* target = move.to_pieces();
  if (from.is_root() || from.in_trash() || target == nullptr || target->in_trash()) {
    cannot_be_atomic();
  }
  if (!move.may_replace() && store.find({target->id, new_name}).directory) {
    fail(EEXIST, "{} exists", new_name);
  }
  target->remove_others_of(new_name);
  const auto move_others = [&] {
    const OrdinaryPtr others = from.find_others();
    if (!others || !others->child(name)) return;
    others->rename(name, *target->make_others(), new_name, 0);
    target->sync_directory();
  };
  std::vector<NodePtr> successors;
  for (const DirectoryNumbers& moved :
       store.rename_directory({from.id, name}, {target->id, new_name}, move_others)) {
    successors.push_back(std::make_shared<DirectoryNode>(blobs_, moved));
  }
  return successors;
}

bool Tree::move_piece(const Move& move, const PieceNode& source) {
  const auto& from = dynamic_cast<DirectoryNode&>(move.from);
  DirectoryNode* to = move.to_pieces();
  if (from.in_trash()) {
    if (to == nullptr) cannot_be_atomic();
    if (to->in_trash()) fail(EPERM, "a piece cannot move within the trash");
    store.move_back({from.id, move.name}, {to->id, move.new_name});
  } else if (to == nullptr) {
    ordinary_side(move.to, move.new_name)->give_up(move.new_name, [&](const File& directory) {
      OpenPiece(source.piece, false)->move_out(directory, move.new_name, move.may_replace());
    });
    return true;
  } else if (to->in_trash()) {
    source.piece->move_to_trash({to->id, move.new_name}, move.may_replace());
  } else {
    OpenPiece(source.piece, false)->rename({to->id, move.new_name}, move.may_replace());
  }
  remove_other(*to, move.new_name);
  return false;
}

bool Tree::move_ordinary(const Move& move, OrdinaryNode& source) {
  const struct stat status = source.stat();
  const OrdinaryPtr from = ordinary_side(move.from, move.name);
  if (&move.to == control_.get()) {
    if (!S_ISREG(status.st_mode)) fail(EPERM, "only files go into .control");
    control_->take(source, move.new_name);
    from->remove(move.name);
    return true;
  }
  DirectoryNode* to = move.to_pieces();
  if (source.is_directory() && dynamic_cast<DirectoryNode*>(&move.to) != nullptr)
    cannot_be_atomic();
  if (to != nullptr && S_ISREG(status.st_mode)) {
    move_in(move, source, *to);
    return true;
  }
  from->rename(move.name, *ordinary_side(move.to, move.new_name), move.new_name, move.flags);
  if (to != nullptr && store.find({to->id, move.new_name}).piece) {
    store.remove_piece({to->id, move.new_name});
  }
  return false;
}

void Tree::move_in(const Move& move, OrdinaryNode& source, DirectoryNode& to) {
  // A write through a second link would change the piece behind the index's back.
  if (source.stat().st_nlink != 1) cannot_be_atomic();
  ordinary_side(move.from, move.name)->give_up(move.name, [&](const File& directory) {
    store.move_in(directory, move.name, {to.id, move.new_name}, move.may_replace());
  });
  remove_other(to, move.new_name);
}

}  // namespace piecefs
