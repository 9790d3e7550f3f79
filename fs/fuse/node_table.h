// The nodes and open files that the kernel knows by number.
//
// The kernel remembers a file for as long as it has memory to spare, so after a `find` it may know
// millions. But it looks a file's name up again before each use, so the table can drop closed files
// without telling it. Numbers are never used twice: a dropped one is answered with ESTALE.
#pragma once

#include <list>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "fs/tree/node.h"

namespace piecefs {

// Thread-safe.
class NodeTable {
 public:
  static constexpr uint64_t kRootId = 1;

  explicit NodeTable(NodePtr root);

  // Counts one more reference by the kernel, and returns the node's number.
  uint64_t remember(const NodePtr& node, const struct stat& status);
  void forget(uint64_t id, uint64_t references);
  NodePtr node(uint64_t id) const;
  // Opens and writes share a node's gate, and a rename closes it until replace() is done. The
  // kernel holds back neither an open nor a mapping's writes, and either could reach the
  // predecessor.
  using Gate = std::shared_ptr<std::shared_mutex>;
  Gate gate(uint64_t id) const;
  Gate gate_of_inode(uint64_t inode) const;
  // Has the number of `inode` stand for `successor`, and moves its open files over.
  void replace(uint64_t inode, const NodePtr& successor);

  uint64_t add_file(uint64_t id, int flags, HandlePtr handle);
  std::shared_ptr<Handle> file(uint64_t file_id) const;
  void close_file(uint64_t file_id);

 private:
  struct Entry {
    NodePtr node;
    Gate gate = std::make_shared<std::shared_mutex>();
    uint64_t inode = 0;
    uint64_t references = 0;
    std::vector<uint64_t> files;
    std::optional<std::list<uint64_t>::iterator> place_in_line;  // regular files only
  };
  struct OpenFile {
    uint64_t node_id = 0;
    int flags = 0;
    std::shared_ptr<Handle> handle;
  };

  // These need the lock, and return what should be destroyed after it is released.
  NodePtr erase(uint64_t id);
  NodePtr drop_oldest();

  mutable std::mutex mutex_;  // guards everything
  uint64_t next_id_ = kRootId + 1;
  std::unordered_map<uint64_t, Entry> entries_;
  std::unordered_map<uint64_t, uint64_t> id_by_inode_;
  std::list<uint64_t> line_;  // least recently looked up first
  std::unordered_map<uint64_t, OpenFile> files_;
};

}  // namespace piecefs
