#include "fs/tree/nodes/node.h"

#include <atomic>
#include <utility>

#include "util/error.h"

namespace piecefs {
namespace {

[[noreturn]] void not_permitted() { fail(EPERM, "that is not possible here"); }
[[noreturn]] void not_a_directory() { fail(ENOTDIR, "it is not a directory"); }

}  // namespace

uint64_t new_virtual_inode() {
  // Lower numbers are left to the sweeps' reports.
  static std::atomic<uint64_t> next = uint64_t{1} << 28;
  return inode_number(InodeKind::kVirtual, next++);
}

void AttributeChange::apply_to(Attributes& attributes) const {
  attributes = {mode.value_or(attributes.mode) & ALLPERMS, uid.value_or(attributes.uid),
                gid.value_or(attributes.gid), mtime.value_or(attributes.mtime)};
}

bool opens_for_writing(int flags) { return (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY; }

struct stat make_stat(uint64_t inode, mode_t type, const Attributes& attributes, uint64_t size) {
  struct stat status{};
  status.st_ino = inode;
  status.st_mode = type | attributes.mode;
  status.st_nlink = 1;  // for a directory, this tells `find` that subdirectories are not counted
  status.st_uid = attributes.uid;
  status.st_gid = attributes.gid;
  status.st_size = static_cast<off_t>(size);
  status.st_blocks = static_cast<blkcnt_t>((size + 511) / 512);
  status.st_blksize = 128 * 1024;
  status.st_atim = status.st_mtim = status.st_ctim = to_timespec(attributes.mtime);
  return status;
}

size_t read_from(std::string_view content, uint64_t offset, std::span<char> buffer) {
  return offset < content.size() ? content.copy(buffer.data(), buffer.size(), offset) : 0;
}

Lister list_once(std::vector<DirectoryEntry> entries) {
  return [rest = std::move(entries)]() mutable { return std::exchange(rest, {}); };
}

void Handle::write(uint64_t, std::string_view) { not_permitted(); }
void Handle::resize(uint64_t) { not_permitted(); }
void Handle::allocate(int, uint64_t, uint64_t) { fail(EOPNOTSUPP, "it cannot be preallocated"); }

void Node::change(const AttributeChange&) { not_permitted(); }
HandlePtr Node::open(int) { not_permitted(); }
std::string Node::read_link() { fail(EINVAL, "it is not a symbolic link"); }
NodePtr Node::find(const std::string&) { not_a_directory(); }
Lister Node::list() { not_a_directory(); }
Created Node::create(const std::string&, const NewEntry&, int) { not_permitted(); }
NodePtr Node::make(const std::string&, const NewEntry&) { not_permitted(); }
NodePtr Node::link(const std::string&, Node&) { not_permitted(); }
void Node::remove(const std::string&) { not_permitted(); }
void Node::remove_directory(const std::string&) { not_permitted(); }

}  // namespace piecefs
