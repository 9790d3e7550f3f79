#include "fs/tree/nodes/piece_nodes.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace piecefs {
namespace {

class PieceHandle final : public Handle {
 public:
  PieceHandle(const Store& store, OpenPiece piece) : store_(store), piece_(std::move(piece)) {}

  size_t read(uint64_t offset, std::span<char> buffer) override {
    return piece_->read(offset, buffer);
  }
  void write(uint64_t offset, std::string_view bytes) override { piece_->write(offset, bytes); }
  void resize(uint64_t size) override { piece_->resize(size); }
  void allocate(int mode, uint64_t offset, uint64_t length) override {
    if ((mode & ~FALLOC_FL_KEEP_SIZE) != 0) return Handle::allocate(mode, offset, length);
    const uint64_t size = piece_->status().size;
    if (offset + length <= size) return;
    // Pieces reserve no space, but a client can still learn early that one will not fit.
    store_.check_room(Use::kPieceBytes, std::min(length, offset + length - size));
    if (mode == 0) resize(offset + length);
  }
  void flush() override {
    if (piece_.writing()) piece_->flush();
  }
  void flush_inherited() override {
    if (piece_.writing()) piece_->flush(Closer::kHeir);
  }
  void sync() override { piece_->sync(); }

 private:
  const Store& store_;
  const OpenPiece piece_;
};

}  // namespace

struct stat PieceNode::stat() {
  const PieceStatus current = piece->status();
  struct stat status = make_stat(inode_number(InodeKind::kPiece, piece->inode()), S_IFREG,
                                 current.attributes, current.size);
  status.st_ctim = to_timespec(current.uploaded);
  status.st_nlink = current.deleted ? 0 : 1;
  return status;
}

void PieceNode::change(const AttributeChange& change) {
  const bool sets_times = change.atime || change.mtime;
  piece->change_attributes([&](Attributes& attributes) { change.apply_to(attributes); },
                           sets_times ? UploadTime::kRenew : UploadTime::kKeep);
}

HandlePtr PieceNode::open(int flags) {
  auto handle = std::make_unique<PieceHandle>(store_, OpenPiece(piece, opens_for_writing(flags)));
  if ((flags & O_TRUNC) != 0) handle->resize(0);
  return handle;
}

PieceArea::PieceArea(Store& area_store, OrdinaryPtr ordinary_twin, DirectoryId area_root)
    : store(area_store), root(area_root), others(std::move(ordinary_twin)) {
  if (!others) fail(EIO, "a directory is missing from {}", store.places().files.name());
  // Indexing an adopted directory may find some.
  has_deep_others = store.statistics().adopting() ||
                    std::ranges::any_of(others->entries(), [](const DirectoryEntry& entry) {
                      return S_ISDIR(entry.type);
                    });
}

OrdinaryPtr DirectoryNode::walk_others(bool make) {
  if (is_root()) return area_.others;
  if (make && in_trash()) fail(EPERM, "only pieces go below the top of the trash");
  if (make) area_.has_deep_others = true;
  if (!area_.has_deep_others) return nullptr;
  OrdinaryPtr at = area_.others;
  for (const auto& step : std::filesystem::path(area_.store.path_of(id))) {
    try {
      if (make) at->make(step, {S_IFDIR | S_IRWXU, geteuid(), getegid()});
    } catch (const Error& error) {
      if (error.code() != EEXIST) throw;
    }
    at = at->child(step);
    if (!at) break;
  }
  return at;
}

struct stat DirectoryNode::stat() {
  // One that is removed may still be somebody's working directory.
  const auto attributes = area_.store.attributes(id);
  struct stat status = make_stat(inode, S_IFDIR, attributes.value_or(Attributes{ACCESSPERMS}));
  if (!attributes) status.st_nlink = 0;
  return status;
}

void DirectoryNode::change(const AttributeChange& change) {
  area_.store.change_attributes(id, [&](Attributes& attributes) { change.apply_to(attributes); });
}

NodePtr DirectoryNode::find(const std::string& name) {
  Found found = area_.store.find({id, name});
  if (found.swept && area_.store.note_trash_hit({id, name})) found = area_.store.find({id, name});
  if (found.directory) {
    const DirectoryNumbers numbers{*found.directory, found.directory_inode};
    return std::make_shared<DirectoryNode>(area_, numbers, found.may_expire);
  }
  if (found.piece) return std::make_shared<PieceNode>(area_.store, std::move(found.piece));
  // The kernel may have cached it before it could expire. This has it look the path up again.
  if (!in_trash() && !area_.store.attributes(id)) fail(ESTALE, "the directory was removed");
  const OrdinaryPtr others = find_others();
  const OrdinaryPtr other = others ? others->child(name) : nullptr;
  return other && !other->is_directory() ? other : nullptr;
}

Lister DirectoryNode::list() {
  // First, because it may add to the others.
  EntryLister listing = area_.store.list(id);
  std::vector<DirectoryEntry> others;
  if (const OrdinaryPtr directory = find_others()) others = directory->entries();
  std::erase_if(others, [](const DirectoryEntry& entry) { return S_ISDIR(entry.type); });
  return [listing, last = list_once(std::move(others))]() mutable {
    std::vector<DirectoryEntry> entries;
    for (ListedEntry& entry : listing()) {
      entries.push_back(
          {std::move(entry.name), static_cast<mode_t>(entry.is_directory() ? S_IFDIR : S_IFREG),
           inode_number(entry.is_directory() ? InodeKind::kDirectory : InodeKind::kPiece,
                        entry.inode)});
    }
    return entries.empty() ? last() : entries;
  };
}

Attributes DirectoryNode::attributes_for(const NewEntry& entry) {
  Attributes attributes{entry.mode & ALLPERMS, entry.uid, entry.gid, area_.store.clock.now()};
  const auto above = area_.store.attributes(id);
  if (above && (above->mode & S_ISGID) != 0) {
    attributes.gid = above->gid;
    if (S_ISDIR(entry.mode)) attributes.mode |= S_ISGID;
  }
  return attributes;
}

NewEntry DirectoryNode::with_group(NewEntry entry) {
  entry.gid = attributes_for(entry).gid;
  return entry;
}

Created DirectoryNode::create(const std::string& name, const NewEntry& entry, int flags) {
  if (is_root()) return area_.others->create(name, with_group(entry), flags);
  OpenPiece piece = area_.store.create_piece({id, name}, attributes_for(entry));
  // No close of a read-only descriptor would store it.
  if (!opens_for_writing(flags)) piece->flush();
  return {std::make_shared<PieceNode>(area_.store, piece.piece()),
          std::make_unique<PieceHandle>(area_.store, std::move(piece))};
}

NodePtr DirectoryNode::make(const std::string& name, const NewEntry& entry) {
  if (!S_ISDIR(entry.mode)) return make_others()->make(name, with_group(entry));
  return std::make_shared<DirectoryNode>(
      area_, area_.store.make_directory({id, name}, attributes_for(entry)));
}

NodePtr DirectoryNode::link(const std::string& name, Node& file) {
  if (!is_root()) fail(EPERM, "a piece has one name");
  return area_.others->link(name, file);
}

void DirectoryNode::remove(const std::string& name) {
  const OrdinaryPtr others = find_others();
  const OrdinaryPtr other = others ? others->child(name) : nullptr;
  if (other && !other->is_directory()) return others->remove(name);
  area_.store.remove_piece({id, name});
}

void DirectoryNode::remove_others_of(const std::string& name) {
  const OrdinaryPtr others = find_others();
  if (others && others->child(name)) others->remove_directory(name);
}

void DirectoryNode::remove_directory(const std::string& name) {
  remove_others_of(name);
  area_.store.remove_directory({id, name});
}

void DirectoryNode::sync_directory() {
  if (const OrdinaryPtr others = find_others()) return others->sync_directory();
  area_.store.sync();
}

}  // namespace piecefs
