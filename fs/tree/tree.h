// The mount as a whole: its top directory, and the renames between its parts.
#pragma once

#include <map>

#include "fs/tree/control/control.h"
#include "fs/tree/piece_nodes.h"

namespace piecefs {

// Thread-safe. Every node and handle must be dropped before it is.
class Tree {
 public:
  struct Renamed {
    uint64_t inode = 0;
    NodePtr became;  // set if it is another kind of file now, whose handles must be opened anew
  };

  explicit Tree(Store& tree_store);

  const NodePtr& root() const { return root_; }
  // `flags` are renameat2's.
  Renamed rename(Node& from, const std::string& name, Node& to, const std::string& new_name,
                 unsigned flags);

  Store& store;

 private:
  struct Move;

  bool move_piece(const Move& move, const PieceNode& source);
  bool move_ordinary(const Move& move, OrdinaryNode& source);
  void move_in(const Move& move, OrdinaryNode& source, FolderNode& to);
  // A piece that has moved out keeps a link in the store until that is freed. Returns whether the
  // file has one name after a short wait for this.
  bool await_single_link(Node& file);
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
