// A file or directory of the mount. Each kind overrides what it supports and refuses the rest.
// All of it is thread-safe, and failures are Errors that carry the client's errno.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "fs/store/names.h"
#include "util/file.h"

namespace piecefs {

// The low bits of an inode number say where it comes from, so that no two nodes share one.
enum class InodeKind { kOrdinary = 0, kPiece = 1, kDirectory = 2, kVirtual = 3 };
constexpr uint64_t inode_number(InodeKind kind, uint64_t number) {
  return number * 4 + static_cast<uint64_t>(kind);
}
constexpr InodeKind kind_of_inode(uint64_t inode) { return static_cast<InodeKind>(inode % 4); }
constexpr uint64_t number_in_inode(uint64_t inode) { return inode / 4; }
// For the nodes that exist only in memory.
uint64_t new_virtual_inode();

struct NewEntry {
  mode_t mode = 0;  // type and permissions
  uid_t uid = 0;
  gid_t gid = 0;
  std::string link_target;
};

struct AttributeChange {
  std::optional<mode_t> mode;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  std::optional<Time> atime;
  std::optional<Time> mtime;

  void apply_to(Attributes& attributes) const;
};

// Whether an open with these flags may change the file.
bool opens_for_writing(int flags);
struct stat make_stat(uint64_t inode, mode_t type, const Attributes& attributes, uint64_t size = 0);
// Copies what `content` has at `offset`.
size_t read_from(std::string_view content, uint64_t offset, std::span<char> buffer);

// An open file.
class Handle {
 public:
  virtual ~Handle() = default;
  // False if reads must come here whatever size the kernel believes the file to have.
  virtual bool cacheable() const { return true; }
  virtual size_t read(uint64_t offset, std::span<char> buffer) = 0;
  virtual void write(uint64_t offset, std::string_view bytes);
  virtual void resize(uint64_t size);
  virtual void allocate(int mode, uint64_t offset, uint64_t length);
  // At every close of a descriptor, which need not be the last.
  virtual void flush() {}
  // Instead, where another process than the opener closes it.
  virtual void flush_inherited() { flush(); }
  virtual void sync() {}
  virtual void sync_data() { sync(); }
};

class Node;
using NodePtr = std::shared_ptr<Node>;
using HandlePtr = std::unique_ptr<Handle>;
// Gives a directory's entries a batch at a time, and none at the end.
using Lister = std::function<std::vector<DirectoryEntry>()>;
Lister list_once(std::vector<DirectoryEntry> entries);

struct Created {
  NodePtr node;
  HandlePtr handle;
};

class Node : public std::enable_shared_from_this<Node> {
 public:
  virtual ~Node() = default;

  // Two nodes with the same st_ino are the same file.
  virtual struct stat stat() = 0;
  // Whether it changes only at a client's request, so that the kernel may remember it.
  virtual bool stable() const { return false; }
  // Whether it has no name and no content, so that it may be forgotten while nobody has it open.
  virtual bool disposable() { return false; }
  virtual void change(const AttributeChange& change);

  virtual HandlePtr open(int flags);
  virtual std::string read_link();

  // Null if there is no such name.
  virtual NodePtr find(const std::string& name);
  virtual Lister list();
  // A new regular file, open with `flags`.
  virtual Created create(const std::string& name, const NewEntry& entry, int flags);
  // Anything else that is new.
  virtual NodePtr make(const std::string& name, const NewEntry& entry);
  virtual NodePtr link(const std::string& name, Node& file);
  virtual void remove(const std::string& name);
  virtual void remove_directory(const std::string& name);
  virtual void sync_directory() {}
};

}  // namespace piecefs
