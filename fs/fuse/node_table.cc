#include "fs/fuse/node_table.h"

#include <utility>

#include "util/error.h"
#include "util/hash.h"
#include "util/log.h"

namespace piecefs {
namespace {

constexpr size_t kLongestLine = 8192;
// Marks the numbers whose other bits are a seq.
constexpr uint64_t kFromSeq = uint64_t{1} << 63;

bool comes_from_seq(uint64_t id) { return (id & kFromSeq) != 0; }

// The number that leads to the bookmark by itself, if one does.
std::optional<uint64_t> id_from_seq(const std::optional<Bookmark>& bookmark) {
  if (!bookmark || !bookmark->is_piece() || bookmark->place >= kFromSeq) return std::nullopt;
  return kFromSeq | bookmark->place;
}

uint64_t without(uint64_t references, uint64_t forgotten) {
  return references - std::min(references, forgotten);
}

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

// The generation is never 0, which handles have where a daemon sets none.
NodeTable::NodeTable(Tree& tree) : tree_(tree), generation_(1 + random_number() % UINT32_MAX) {
  entries_[kRootId].node = tree.root();
  entries_[kRootId].references = 1;
  tree_.watch_ordinary_moves([this](const NodePtr& node, uint64_t inode) { renew(node, inode); });
}

NodeTable::~NodeTable() { tree_.watch_ordinary_moves(nullptr); }

std::optional<uint64_t> NodeTable::known_id(uint64_t inode) const {
  const auto known = id_by_inode_.find(inode);
  return known != id_by_inode_.end() ? known->second : shelf_.id_of(inode);
}

NodeTable::Entry& NodeTable::enter(uint64_t id, const NodePtr& node, uint64_t inode) {
  Entry& entry = entries_[id];
  if (!entry.node) {
    entry.node = node;
    entry.inode = inode;
    id_by_inode_[inode] = id;
    if (const auto shelved = shelf_.take(id)) entry.references = shelved->references;
  }
  note_use(id, entry);
  return entry;
}

void NodeTable::note_use(uint64_t id, Entry& entry) {
  entry.last_use = ++uses_;
  if (entry.place_in_line) {
    line_.splice(line_.end(), line_, *entry.place_in_line);
  } else {
    entry.place_in_line = line_.insert(line_.end(), id);
  }
}

void NodeTable::leave_line(Entry& entry) {
  if (entry.place_in_line) line_.erase(*entry.place_in_line);
  entry.place_in_line.reset();
}

NodePtr NodeTable::erase(uint64_t id) {
  Entry entry = std::move(entries_.extract(id).mapped());
  leave_line(entry);
  const auto known = id_by_inode_.find(entry.inode);
  if (known != id_by_inode_.end() && known->second == id) id_by_inode_.erase(known);
  return std::move(entry.node);
}

uint64_t NodeTable::remember(const NodePtr& node, uint64_t inode) {
  shorten_line();
  const bool is_piece = kind_of_inode(inode) == InodeKind::kPiece;
  const auto from_seq = is_piece ? id_from_seq(tree_.bookmark(*node)) : std::nullopt;
  const std::lock_guard lock(mutex_);
  std::optional<uint64_t> id = known_id(inode);
  if (!id) id = from_seq;
  if (!id) id = next_id_++;
  ++enter(*id, node, inode).references;
  return *id;
}

void NodeTable::forget(uint64_t id, uint64_t references) {
  if (id == kRootId) return;
  NodePtr dropped;
  std::unique_lock lock(mutex_);
  // The kernel may refer to a number from a seq more often than was counted.
  const bool counted = !comes_from_seq(id);
  if (const auto found = entries_.find(id); found != entries_.end()) {
    Entry& entry = found->second;
    entry.references = without(entry.references, references);
    if (entry.references > 0) return;
    if (counted) dropped = erase(id);
    lock.unlock();
    if (!counted) put_away(id);
  } else if (auto shelved = shelf_.take(id)) {
    shelved->references = without(shelved->references, references);
    if (shelved->references > 0 || !counted) shelf_.put(id, *shelved);
  }
}

void NodeTable::shorten_line() {
  // More than the one that each caller adds, since some are in use and go back in line.
  for (int tries = 0; tries < 2; ++tries) {
    std::unique_lock lock(mutex_);
    if (line_.size() <= kLongestLine) return;
    const uint64_t id = line_.front();
    leave_line(entries_.at(id));
    lock.unlock();
    put_away(id);
  }
}

void NodeTable::put_away(uint64_t id) {
  NodePtr node;  // outlives the lock
  std::unique_lock lock(mutex_);
  auto found = entries_.find(id);
  if (found == entries_.end()) return;
  const bool in_use = found->second.gate.use_count() > 1;
  if (in_use) return note_use(id, found->second);
  node = found->second.node;
  const uint64_t last_use = found->second.last_use;

  lock.unlock();
  const std::optional<Bookmark> bookmark = tree_.bookmark(*node);
  const bool irreplaceable = !bookmark && !node->disposable();
  lock.lock();

  found = entries_.find(id);
  if (found == entries_.end() || found->second.last_use != last_use) return;
  const uint64_t references = found->second.references;
  if (irreplaceable && references > 0) return;
  erase(id);
  if (bookmark && id_from_seq(bookmark) != id) shelf_.put(id, {*bookmark, references});
}

void NodeTable::renew(const NodePtr& node, uint64_t inode) {
  NodePtr predecessor;  // outlives the lock
  const std::lock_guard lock(mutex_);
  if (const auto id = known_id(inode))
    predecessor = std::exchange(enter(*id, node, inode).node, node);
}

auto NodeTable::with_entry(uint64_t id, auto action) {
  NodePtr node;  // outlives the lock
  std::unique_lock lock(mutex_);
  const auto shelved_bookmark = [&]() -> std::optional<Bookmark> {
    const auto shelved = shelf_.find(id);
    return shelved ? std::optional(shelved->bookmark) : std::nullopt;
  };
  while (!entries_.contains(id)) {
    const std::optional<Bookmark> bookmark = shelved_bookmark();
    if (!bookmark && !comes_from_seq(id)) fail(ESTALE, "node {} is not known", id);
    lock.unlock();
    shorten_line();
    node = bookmark ? tree_.find_again(*bookmark) : tree_.find_piece(id & ~kFromSeq);
    uint64_t inode = bookmark ? bookmark->inode : 0;
    if (node && !bookmark) inode = node->stat().st_ino;
    lock.lock();
    // Another request may have found the file meanwhile, and even moved it.
    if (entries_.contains(id) || shelved_bookmark() != bookmark) continue;
    if (!node) fail(ESTALE, "the file of node {} is gone", id);
    enter(id, node, inode);
  }
  Entry& entry = entries_.at(id);
  note_use(id, entry);
  return action(entry);
}

NodePtr NodeTable::node(uint64_t id) {
  return with_entry(id, [](const Entry& entry) { return entry.node; });
}

NodeTable::Gate NodeTable::gate(uint64_t id) {
  return with_entry(id, [](const Entry& entry) { return entry.gate; });
}

NodeTable::Gate NodeTable::gate_of(const NodePtr& node) {
  const uint64_t id = remember(node, node->stat().st_ino);
  Gate found = gate(id);
  forget(id, 1);
  return found;
}

void NodeTable::replace(uint64_t inode, const NodePtr& successor) {
  const uint64_t new_inode = successor->stat().st_ino;
  NodePtr predecessor;
  std::unordered_map<uint64_t, OpenFile> reopened;
  {
    const std::lock_guard lock(mutex_);
    auto known = id_by_inode_.extract(inode);
    if (!known) return;
    const uint64_t id = known.mapped();
    id_by_inode_[new_inode] = id;
    Entry& entry = entries_.at(id);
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

uint64_t NodeTable::add_file(uint64_t id, int flags, pid_t opener, HandlePtr handle) {
  return with_entry(id, [&](Entry& entry) {
    const uint64_t file_id = next_file_id_++;
    files_[file_id] = {id, flags, opener, entry.gate, std::move(handle)};
    entry.files.push_back(file_id);
    return file_id;
  });
}

std::shared_ptr<Handle> NodeTable::file(uint64_t file_id) const {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Handle>& handle = files_.at(file_id).handle;
  if (!handle) fail(ESTALE, "the file was lost in a rename");
  return handle;
}

pid_t NodeTable::opener(uint64_t file_id) const {
  const std::lock_guard lock(mutex_);
  return files_.at(file_id).opener;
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
