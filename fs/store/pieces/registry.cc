#include "fs/store/pieces/registry.h"

#include "fs/store/pieces/stored_piece.h"

namespace piecefs {

std::shared_ptr<StoredPiece> Registry::piece_for(const PieceName& name, const Version& version) {
  {
    const std::lock_guard lock(pieces_mutex_);
    const auto found = pieces_.find(version.inode);
    if (auto piece = found != pieces_.end() ? found->second.lock() : nullptr) return piece;
  }
  return remember(std::make_shared<StoredPiece>(*this, name, version));
}

std::shared_ptr<StoredPiece> Registry::new_draft(const PieceName& name,
                                                 const Attributes& attributes) {
  auto piece = remember(
      std::make_shared<StoredPiece>(*this, name, catalog.counters.next_inode++, attributes));
  drafts[name_key(name)] = piece.get();
  return piece;
}

std::shared_ptr<StoredPiece> Registry::remember(std::shared_ptr<StoredPiece> piece) {
  const std::lock_guard lock(pieces_mutex_);
  pieces_[piece->inode()] = piece;
  return piece;
}

void Registry::forget(uint64_t inode) {
  // A successor may have been made while the last one was being destroyed.
  const std::lock_guard lock(pieces_mutex_);
  const auto found = pieces_.find(inode);
  if (found != pieces_.end() && found->second.expired()) pieces_.erase(found);
}

bool Registry::has_piece(const PieceName& name) {
  return drafts.contains(name_key(name)) || catalog.live_among(catalog.versions_of(name));
}

bool Registry::has_draft_in(DirectoryId directory) const {
  const KeyRange names = names_in(directory);
  return drafts.lower_bound(names.start) != drafts.lower_bound(names.end);
}

std::vector<std::string> Registry::paths_of_drafts() const {
  std::vector<std::string> paths;
  paths.reserve(drafts.size());
  for (const auto& [key, draft] : drafts)
    paths.push_back(catalog.directories.path_of(draft->name()));
  return paths;
}

bool Registry::is_taken(const PieceName& name) {
  const Directory& directory = *catalog.directories.find(name.directory);
  return catalog.directories.visible_child(directory, name.leaf) != nullptr || has_piece(name);
}

bool Registry::vacate(const PieceName& name) {
  if (drafts.erase(name_key(name)) > 0) return true;
  const auto version = catalog.live_among(catalog.versions_of(name));
  if (!version) return false;
  catalog.note_deletion(name, *version);
  catalog.remove(name, *version);
  return true;
}

void Registry::make_way(const PieceName& name, bool may_replace) {
  Directory* directory = catalog.directories.find(name.directory);
  if (directory == nullptr || directory->hidden) throw Refusal(ENOENT, "its directory was removed");
  if (!may_replace && is_taken(name)) throw Refusal(EEXIST, name.leaf + " exists");
  if (catalog.directories.visible_child(*directory, name.leaf) != nullptr) {
    throw Refusal(EISDIR, name.leaf + " is a directory");
  }
  if (may_replace) vacate(name);
  catalog.directories.touch(*directory, catalog.clock.now());
}

std::string Registry::path_for_new(const PieceName& name) {
  const auto view = catalog.directories.view_of(catalog.directories.visible(name.directory));
  if (!view || !view->live()) fail(EPERM, "pieces are stored only below blobs/NAMESPACE");
  std::string path = catalog.directories.path_of(name);
  if (path.size() > kLongestPathBytes) {
    fail(ENAMETOOLONG, "a piece's path is at most {} bytes", kLongestPathBytes);
  }
  return path;
}

std::vector<uint64_t> Registry::slots_of(const PieceName& name) {
  std::vector<uint64_t> slots;
  for (const Version& version : catalog.versions_of(name)) {
    if (version.location.loose()) slots.push_back(version.location.place);
  }
  return slots;
}

std::shared_ptr<const DirectoryId> Registry::track_listing(DirectoryId directory) {
  std::erase_if(listed_, [](const auto& listed) { return listed.expired(); });
  auto tracked = std::make_shared<DirectoryId>(directory);
  listed_.push_back(tracked);
  return tracked;
}

void Registry::redirect_listings(DirectoryId directory, DirectoryId successor) {
  for (const auto& listed : listed_) {
    if (const auto tracked = listed.lock(); tracked && *tracked == directory) *tracked = successor;
  }
}

SeqSet Registry::open_versions() const {
  SeqSet seqs = replaced;
  for (const StoredPiece* piece : open) {
    if (piece->version()) seqs.insert(piece->version()->seq);
  }
  return seqs;
}

SeqSet Registry::versions_open_for_writing() const {
  SeqSet seqs;
  for (const StoredPiece* piece : open) {
    if (piece->version() && piece->open_for_writing()) seqs.insert(piece->version()->seq);
  }
  return seqs;
}

}  // namespace piecefs
