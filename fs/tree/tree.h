// The mount as a whole: its top directory, and the renames between its parts.
#pragma once

#include <map>

#include "fs/tree/control/control.h"
#include "fs/tree/nodes/piece_nodes.h"

namespace piecefs {

// Finds a file or a stored directory again without its node, until it is written, renamed or
// deleted.
struct Bookmark {
  uint64_t inode = 0;
  // A piece's seq, a stored directory's id times 2 (plus 1 in the trash), or the inode of an
  // ordinary file's directory.
  uint64_t place = 0;
  std::string name;  // of an ordinary file, in that directory

  bool is_piece() const { return kind_of_inode(inode) == InodeKind::kPiece; }
  bool is_directory() const { return kind_of_inode(inode) == InodeKind::kDirectory; }
  bool operator==(const Bookmark&) const = default;
};

// Thread-safe. Every node and handle must be dropped before it is.
class Tree {
 public:
  struct Renamed {
    uint64_t inode = 0;
    NodePtr became;  // set if it is another kind of file now, whose handles must be opened anew
  };

  explicit Tree(Store& tree_store);

  const NodePtr& root() const { return root_; }
  // For anything but a stored directory. `flags` are renameat2's.
  Renamed rename(Node& from, const std::string& name, Node& to, const std::string& new_name,
                 unsigned flags);

  // For a stored directory. No other request may use one meanwhile. Gives the nodes that take the
  // place of those that have moved.
  std::vector<NodePtr> rename_directory(DirectoryNode& from, const std::string& name, Node& to,
                                        const std::string& new_name, unsigned flags);

  // Stored pieces and their directories have one, and so do ordinary files that have a name. Never
  // fails.
  std::optional<Bookmark> bookmark(Node& node);
  // These give null if it is no longer there.
  NodePtr find_again(const Bookmark& bookmark);
  NodePtr find_piece(Seq seq);
  // Call it while there are no requests.
  void watch_ordinary_moves(OrdinaryFiles::MoveWatcher watcher);

  Store& store;

 private:
  struct Move;

  bool move_piece(const Move& move, const PieceNode& source);
  bool move_ordinary(const Move& move, OrdinaryNode& source);
  void move_in(const Move& move, OrdinaryNode& source, DirectoryNode& to);
  // Where the directory keeps ordinary entries.
  OrdinaryPtr ordinary_side(Node& directory, const std::string& name);

  OrdinaryFiles files_;
  const OrdinaryPtr ordinary_root_;
  PieceArea blobs_;
  PieceArea trash_;
  Refusals refusals_;
  const std::shared_ptr<ControlDirectory> control_;
  const std::map<std::string, NodePtr> reserved_;
  const NodePtr root_;
};

}  // namespace piecefs
