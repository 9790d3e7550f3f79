// Ordinary files, which pass through to the store's files/ and are never collected.
//
// A node knows every name that the kernel knows it by, and is reached one component at a time
// without following links, so no client can lead the daemon out of the store. It holds a descriptor
// only while a name moves and once the last is gone, so the kernel may remember any number of
// nodes.
#pragma once

#include <mutex>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "fs/store/store.h"
#include "fs/tree/nodes/node.h"

namespace piecefs {

class OrdinaryNode;
using OrdinaryPtr = std::shared_ptr<OrdinaryNode>;

// What all ordinary nodes share. Outlives them.
struct OrdinaryFiles {
  using MoveWatcher = std::function<void(const NodePtr& node, uint64_t inode)>;

  Store& store;
  // Shared while a name is followed. Exclusive, and never across a system call, to pin a node or to
  // take a name from it.
  std::shared_mutex names_mutex;
  std::mutex nodes_mutex;  // guards the maps and every node's names; taken after names_mutex
  std::unordered_map<uint64_t, std::weak_ptr<OrdinaryNode>> nodes;  // by number()
  // The directories that bookmarks refer to, by number(). Each stays until it is removed.
  std::unordered_map<uint64_t, OrdinaryPtr> bookmarked;
  // Hears of a file before it loses a name, which spoils its bookmark. Only its node can follow it.
  MoveWatcher move_watcher;
  const dev_t device = store.places().files.stat().st_dev;

  // Null once it is removed.
  OrdinaryPtr bookmarked_directory(uint64_t inode);
  // A file's inode number in the mount. A subvolume or a mount below files/ has numbers of its own.
  uint64_t number(dev_t on_device, ino_t inode) const {
    return inode_number(InodeKind::kOrdinary, inode ^ ((on_device ^ device) << 40));
  }
};

class OrdinaryNode final : public Node {
 public:
  static OrdinaryPtr root(OrdinaryFiles& files);
  OrdinaryNode(OrdinaryFiles& files, const struct stat& status);
  ~OrdinaryNode() override;

  struct stat stat() override;
  bool stable() const override { return is_directory(); }
  void change(const AttributeChange& change) override;
  HandlePtr open(int flags) override;
  std::string read_link() override;

  NodePtr find(const std::string& name) override { return child(name); }
  Lister list() override { return list_once(entries()); }
  Created create(const std::string& name, const NewEntry& entry, int flags) override;
  NodePtr make(const std::string& name, const NewEntry& entry) override;
  NodePtr link(const std::string& name, Node& file) override;
  void remove(const std::string& name) override { unlink(name, 0); }
  void remove_directory(const std::string& name) override { unlink(name, AT_REMOVEDIR); }
  void sync_directory() override;

  bool is_directory() const { return S_ISDIR(type_); }
  uint64_t inode() const { return inode_; }
  struct Place {
    uint64_t directory = 0;  // for bookmarked_directory()
    std::string name;
  };
  // Empty for a directory, and for a file that is moving or has no known name.
  std::optional<Place> bookmark_place();
  OrdinaryPtr child(const std::string& name);
  std::vector<DirectoryEntry> entries();
  // `flags` are renameat2's.
  void rename(const std::string& name, OrdinaryNode& directory, const std::string& new_name,
              unsigned flags);
  // Runs `take_away` on this directory. It may remove or replace the file at `name`.
  void give_up(const std::string& name, const std::function<void(const File&)>& take_away);

 private:
  using Name = std::pair<OrdinaryPtr, std::string>;
  class Moving;

  // An O_PATH descriptor. The first takes names_mutex, and the second needs it.
  File reach();
  File reach_locked() const;
  void unlink(const std::string& name, int flags);
  OrdinaryPtr self() { return std::static_pointer_cast<OrdinaryNode>(shared_from_this()); }

  OrdinaryFiles& files_;
  const uint64_t inode_;
  const mode_t type_;
  std::set<Name> names_;
  File pin_;       // used instead of a name if set
  int moves_ = 0;  // under way; guarded by names_mutex, as is pin_
};

}  // namespace piecefs
