#include "fs/fuse/node_table.h"

#include <utility>

#include "gc/support/error.h"
#include "gc/support/log.h"

namespace piecefs {
namespace {

constexpr size_t kMostRememberedFiles = 65536;

// Null if that fails. The rename has happened by then, and the old handle would lose writes.
HandlePtr reopen(Node& node, int flags) {
  try {
    return node.open(flags & O_ACCMODE);
  } catch (const Error& error) {
    log(Severity::kError, fmt::format("an open file was lost in a rename: {}", error.what()));
    return nullptr;
  }
}

}  // namespace

NodeTable::NodeTable(NodePtr root) { entries_[kRootId].node = std::move(root); }

uint64_t NodeTable::remember(const NodePtr& node, const struct stat& status) {
  NodePtr dropped;
  const std::lock_guard lock(mutex_);
  if (line_.size() >= kMostRememberedFiles) dropped = drop_oldest();
  const auto [known, is_new] = id_by_inode_.try_emplace(status.st_ino, next_id_);
  const uint64_t id = known->second;
  Entry& entry = entries_[id];
  if (is_new) {
    ++next_id_;
    entry.node = node;
    entry.inode = status.st_ino;
    if (S_ISREG(status.st_mode)) entry.place_in_line = line_.insert(line_.end(), id);
  } else if (entry.place_in_line) {
    line_.splice(line_.end(), line_, *entry.place_in_line);
  }
  ++entry.references;
  return id;
}

NodePtr NodeTable::drop_oldest() {
  for (size_t tries = line_.size(); tries > 0; --tries) {
    if (entries_.at(line_.front()).files.empty()) return erase(line_.front());
    line_.splice(line_.end(), line_, line_.begin());
  }
  return nullptr;
}

NodePtr NodeTable::erase(uint64_t id) {
  Entry entry = std::move(entries_.extract(id).mapped());
  if (entry.place_in_line) line_.erase(*entry.place_in_line);
  const auto known = id_by_inode_.find(entry.inode);
  if (known != id_by_inode_.end() && known->second == id) id_by_inode_.erase(known);
  return std::move(entry.node);
}

void NodeTable::forget(uint64_t id, uint64_t references) {
  NodePtr dropped;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (id == kRootId || found == entries_.end()) return;
  if ((found->second.references -= references) == 0) dropped = erase(id);
}

NodePtr NodeTable::node(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) fail(ESTALE, "node {} is no longer known", id);
  return found->second.node;
}

NodeTable::Gate NodeTable::gate(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  return found != entries_.end() ? found->second.gate : Entry().gate;
}

NodeTable::Gate NodeTable::gate_of_inode(uint64_t inode) const {
  std::unique_lock lock(mutex_);
  const auto known = id_by_inode_.find(inode);
  const uint64_t id = known != id_by_inode_.end() ? known->second : 0;
  lock.unlock();
  return gate(id);
}

void NodeTable::replace(uint64_t inode, const NodePtr& successor) {
  const uint64_t new_inode = successor->stat().st_ino;
  NodePtr predecessor;
  std::unordered_map<uint64_t, OpenFile> reopened;
  {
    const std::lock_guard lock(mutex_);
    auto known = id_by_inode_.extract(inode);
    if (!known) return;
    Entry& entry = entries_.at(id_by_inode_[new_inode] = known.mapped());
    predecessor = std::exchange(entry.node, successor);
    entry.inode = new_inode;
    for (const uint64_t file_id : entry.files) reopened[file_id] = files_.at(file_id);
  }
  for (auto& [file_id, file] : reopened) {
    file.handle = reopen(*successor, file.flags);
    const std::lock_guard lock(mutex_);
    if (const auto found = files_.find(file_id); found != files_.end()) {
      found->second.handle.swap(file.handle);
    }
  }
}

uint64_t NodeTable::add_file(uint64_t id, int flags, HandlePtr handle) {
  const std::lock_guard lock(mutex_);
  const uint64_t file_id = next_id_++;
  files_[file_id] = {id, flags, std::move(handle)};
  if (const auto found = entries_.find(id); found != entries_.end()) {
    found->second.files.push_back(file_id);
  }
  return file_id;
}

std::shared_ptr<Handle> NodeTable::file(uint64_t file_id) const {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Handle>& handle = files_.at(file_id).handle;
  if (!handle) fail(ESTALE, "the file was lost in a rename");
  return handle;
}

void NodeTable::close_file(uint64_t file_id) {
  OpenFile closed;
  const std::lock_guard lock(mutex_);
  closed = std::move(files_.extract(file_id).mapped());
  if (const auto found = entries_.find(closed.node_id); found != entries_.end()) {
    std::erase(found->second.files, file_id);
  }
}

}  // namespace piecefs
