// blobs/ and .trash/: the store's directories and pieces as nodes.
#pragma once

#include <atomic>

#include "fs/tree/nodes/ordinary.h"

namespace piecefs {

class PieceNode final : public Node {
 public:
  PieceNode(const Store& store, std::shared_ptr<Piece> stored)
      : piece(std::move(stored)), store_(store) {}

  struct stat stat() override;
  void change(const AttributeChange& change) override;
  HandlePtr open(int flags) override;

  const std::shared_ptr<Piece> piece;

 private:
  const Store& store_;
};

// blobs/ or .trash/ as a whole. Outlives its nodes.
struct PieceArea {
  PieceArea(Store& area_store, OrdinaryPtr ordinary_twin, DirectoryId area_root);

  Store& store;
  const DirectoryId root;
  // What is here but is no piece, such as a symbolic link, lies at the same path below this.
  const OrdinaryPtr others;
  std::atomic<bool> has_deep_others = false;
};

class DirectoryNode final : public Node {
 public:
  DirectoryNode(PieceArea& area, const DirectoryNumbers& numbers, bool may_expire = true)
      : id(numbers.id),
        inode(inode_number(InodeKind::kDirectory, numbers.inode)),
        area_(area),
        may_expire_(may_expire) {}

  struct stat stat() override;
  // Sweeps and expiry make and remove the directories of the trash.
  bool stable() const override { return !in_trash() && !may_expire_; }
  void change(const AttributeChange& change) override;

  NodePtr find(const std::string& name) override;
  Lister list() override;
  Created create(const std::string& name, const NewEntry& entry, int flags) override;
  NodePtr make(const std::string& name, const NewEntry& entry) override;
  NodePtr link(const std::string& name, Node& file) override;
  void remove(const std::string& name) override;
  void remove_directory(const std::string& name) override;
  void sync_directory() override;

  bool in_trash() const { return area_.root == kTrashRoot; }
  bool is_root() const { return id == area_.root; }
  // The directory of its ordinary entries. Null if it has none, or made if there is to be one.
  OrdinaryPtr find_others() { return walk_others(false); }
  OrdinaryPtr make_others() { return walk_others(true); }
  // Removes that directory of its subdirectory `name`. ENOTEMPTY if it has entries.
  void remove_others_of(const std::string& name);

  const DirectoryId id;
  const uint64_t inode;

 private:
  OrdinaryPtr walk_others(bool make);
  Attributes attributes_for(const NewEntry& entry);
  // An ordinary entry inherits its group from this directory, and not from the twin.
  NewEntry with_group(NewEntry entry);

  PieceArea& area_;
  const bool may_expire_;
};

}  // namespace piecefs
