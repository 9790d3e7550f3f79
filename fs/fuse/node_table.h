// The nodes and open files that the kernel knows by number.
//
// A file keeps its number, and the number leads to the file, for as long as the kernel refers to
// it. The kernel does so while it has memory to spare, and cannot be asked to stop without harm to
// mounts. So only the files that were used lately have an entry, and the others are put away:
//
// - A stored piece is numbered after its seq, which finds it again. Nothing need be kept, not even
//   a count of references.
// - Any other file, a directory of pieces, and a piece that has a new seq since it was numbered,
//   goes on the shelf.
// - What has no bookmark, such as an ordinary directory or a deleted file, keeps its entry.
//
// Whatever changes a file's bookmark holds its gate, or has it open, so it is not put away then.
#pragma once

#include <list>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "fs/fuse/shelf.h"

namespace piecefs {

// Thread-safe. A number whose file was deleted after being put away is answered with ESTALE.
class NodeTable {
 public:
  static constexpr uint64_t kRootId = 1;

  explicit NodeTable(Tree& tree);
  ~NodeTable();

  // Within a mount, no number stands for two files. A file handle outlives the mount, and holds
  // this as well to tell the mounts apart.
  uint32_t generation() const { return generation_; }

  // Counts one more reference by the kernel, and returns the node's number.
  uint64_t remember(const NodePtr& node, uint64_t inode);
  void forget(uint64_t id, uint64_t references);
  NodePtr node(uint64_t id);
  // Opens and writes share a node's gate, and a rename closes it until replace() is done. The
  // kernel holds back neither an open nor a mapping's writes, and either could reach the
  // predecessor.
  using Gate = std::shared_ptr<std::shared_mutex>;
  Gate gate(uint64_t id);
  Gate gate_of(const NodePtr& node);
  // Has the number of `inode` stand for `successor`, and moves its open files over.
  void replace(uint64_t inode, const NodePtr& successor);
  // Has the number of a node's inode stand for that node. Open files stay as they are.
  void renew(const NodePtr& node, uint64_t inode);

  uint64_t add_file(uint64_t id, int flags, pid_t opener, HandlePtr handle);
  std::shared_ptr<Handle> file(uint64_t file_id) const;
  // The thread that opened it.
  pid_t opener(uint64_t file_id) const;
  void close_file(uint64_t file_id);

 private:
  struct Entry {
    NodePtr node;
    Gate gate = std::make_shared<std::shared_mutex>();
    uint64_t inode = 0;
    uint64_t references = 0;  // too low if the number comes from a seq and was put away before
    std::vector<uint64_t> files;
    uint64_t last_use = 0;
    std::optional<std::list<uint64_t>::iterator> place_in_line;
  };
  struct OpenFile {
    uint64_t node_id = 0;
    int flags = 0;
    pid_t opener = 0;
    Gate gate;  // outlives the handle, whose closing may store a new version
    std::shared_ptr<Handle> handle;
  };

  // These take the lock.
  // Runs `action` under the lock on the number's entry, which is made again if it was put away.
  auto with_entry(uint64_t id, auto action);
  void shorten_line();
  void put_away(uint64_t id);

  // These need the lock.
  std::optional<uint64_t> known_id(uint64_t inode) const;
  // Notes a use of the number's entry, which is made for `node` if there is none.
  Entry& enter(uint64_t id, const NodePtr& node, uint64_t inode);
  void note_use(uint64_t id, Entry& entry);
  void leave_line(Entry& entry);
  // Returns what should be destroyed after the lock is released.
  NodePtr erase(uint64_t id);

  Tree& tree_;
  const uint32_t generation_;

  mutable std::mutex mutex_;  // guards the members below; no other lock is taken under it
  uint64_t next_id_ = kRootId + 1;
  uint64_t next_file_id_ = 1;
  uint64_t uses_ = 0;
  std::unordered_map<uint64_t, Entry> entries_;
  std::unordered_map<uint64_t, uint64_t> id_by_inode_;
  std::list<uint64_t> line_;  // to be put away, least recently used first
  Shelf shelf_;
  std::unordered_map<uint64_t, OpenFile> files_;
};

}  // namespace piecefs
