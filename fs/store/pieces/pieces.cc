#include "fs/store/pieces/pieces.h"

#include <unistd.h>

#include <cstdio>

#include "fs/store/content/file_scan.h"

namespace piecefs {

Version version_of_file(const Clock& clock, const struct stat& file, uint64_t slot) {
  return {.location = Location::in_slot(slot),
          .size = static_cast<uint64_t>(file.st_size),
          .uploaded = clock.now(),
          .attributes = attributes_of(file)};
}

Found Pieces::find(const PieceName& name) {
  // Read first: indexing may end just after the miss.
  const bool adopting = indexer_.unfinished();
  Found found = find_indexed(name);
  if (!adopting || found.directory || found.piece) return found;
  indexer_.index_name(name);
  return find_indexed(name);
}

Found Pieces::find_path(std::string_view path) {
  const PiecePath steps(path);
  DirectoryId directory = kBlobsRoot;
  for (const std::string_view step : steps.route) {
    if (find({directory, std::string(step)}).piece) return {.blocked = true};
    // A directory that was removed stays on, hidden, for its trashed pieces.
    const ReadTransaction transaction(catalog_.index);
    const Directory* below = catalog_.directories.follow(directory, {step});
    if (below == nullptr) return {};
    directory = below->id;
  }
  return find({directory, steps.leaf});
}

Found Pieces::find_indexed(const PieceName& name) {
  catalog_.directories.warm(name.directory, name.leaf);
  ReadTransaction in_memory(catalog_.index);
  const Directory* directory = catalog_.directories.find(name.directory);
  if (directory == nullptr) return {};
  if (const Directory* child = catalog_.directories.visible_child(*directory, name.leaf)) {
    const bool is_pruned = child->parent > kTrashRoot &&
                           catalog_.rules.of(catalog_.directories.route_to(*child).front())->prune;
    return {.directory = child->id,
            .directory_inode = child->inode(),
            .may_expire = is_pruned || catalog_.directories.may_expire(*child)};
  }
  const std::optional<View> view = catalog_.directories.view_of(*directory);
  if (!view) return {};
  const PieceName stored{view->names, name.leaf};
  const std::string key = name_key(stored);
  const Lead lead = catalog_.lead_to(key);
  if (!lead.needs_disk) return find_by_row(stored, *view);
  in_memory.end();

  // A download needs the record anyway. But after a listing the row is at hand, and `du` must not
  // read every piece.
  if (!catalog_.index.is_cached(key)) {
    auto piece = lead.record && view->live() ? find_by_record(stored, *lead.record) : nullptr;
    if (piece) return {.piece = std::move(piece)};
    catalog_.index.warm(KeyRange::of_key(key));
  }
  const ReadTransaction on_disk(catalog_.index);
  return find_by_row(stored, *view);
}

std::shared_ptr<Piece> Pieces::find_by_record(const PieceName& name, const Sighting& record) {
  const auto header = registry_.contents.packs.fetch_header(record.address, record.blocks);
  if (!header) return nullptr;
  const ReadTransaction transaction(catalog_.index);
  if (!catalog_.is_live(record.seq) || catalog_.altered().contains(record.seq)) return nullptr;
  if (catalog_.directories.name_at(PiecePath(header->path)) != name) return nullptr;
  Version version = version_of_record(*header, record.address);
  version.seq = record.seq;
  version.inode = record.inode;
  const std::shared_ptr<StoredPiece> piece = registry_.piece_for(name, version);
  piece->found_in_trash(false);
  catalog_.shown.insert(version.seq);
  return piece;
}

Found Pieces::find_by_row(const PieceName& name, const View& view) {
  Found found;
  const auto draft = view.live() ? registry_.drafts.find(name_key(name)) : registry_.drafts.end();
  if (draft != registry_.drafts.end()) return {.piece = draft->second->shared_from_this()};
  const Versions versions = catalog_.versions_of(name);
  const auto shown =
      view.live() ? catalog_.live_among(versions) : catalog_.trashed_among(versions, view.day);
  if (shown) {
    const std::shared_ptr<StoredPiece> piece = registry_.piece_for(name, *shown);
    piece->found_in_trash(!view.live());
    found.piece = piece;
    if (view.live()) catalog_.shown.insert(shown->seq);
  } else if (view.live()) {
    for (const Version& version : versions) found.swept |= catalog_.is_trashed(version.seq);
  }
  return found;
}

std::shared_ptr<Piece> Pieces::find_by_seq(Seq seq) {
  const ReadTransaction transaction(catalog_.index);
  if (!catalog_.is_live(seq) && !catalog_.is_trashed(seq)) return nullptr;
  const PieceName name = catalog_.ledger.find(seq).name;
  for (const Version& version : catalog_.versions_of(name)) {
    if (version.seq == seq) return registry_.piece_for(name, version);
  }
  fail_damaged_index(fmt::format("the name table lacks version {}", seq));
}

OpenPiece Pieces::create(const PieceName& name, const Attributes& attributes) {
  registry_.space.admit_new_piece();
  indexer_.index_name(name);
  WriteTransaction changing(catalog_.index);
  registry_.path_for_new(name);
  const Versions versions = catalog_.versions_of(name);
  if (registry_.is_taken(name)) fail(EEXIST, "{} exists", name.leaf);
  catalog_.contest(versions);
  auto draft = registry_.new_draft(name, attributes);
  changing.end();
  return {std::move(draft), true};
}

void Pieces::remove(const PieceName& name) {
  indexer_.index_name(name);
  catalog_.warm(name);
  const WriteTransaction transaction(catalog_.index);
  Directory& directory = catalog_.directories.visible(name.directory);
  const auto view = catalog_.directories.view_of(directory);
  if (view && view->live() && registry_.vacate(name)) {
    return catalog_.directories.touch(directory, catalog_.clock.now());
  }
  const PieceName stored{view ? view->names : 0, name.leaf};
  const auto trashed = catalog_.trashed_among(catalog_.versions_of(stored), view ? view->day : "");
  if (!trashed) fail(ENOENT, "there is no piece {}", name.leaf);
  const Sweep& sweep = *catalog_.sweeps.holding(trashed->seq);
  if (sweep.state == SweepState::kHeld) {
    fail(EPERM, "sweep {0} is held; touch .control/confirm-{0} to release it", sweep.number);
  }
  catalog_.note_deletion(stored, *trashed);
  catalog_.remove(stored, *trashed);
}

void Pieces::move_in(const File& directory, const std::string& file_name, const PieceName& name,
                     bool may_replace) {
  const File file = directory.open_below(file_name, O_PATH);
  const struct stat status = file.stat();
  Share growth(registry_.space.used_bytes);
  registry_.space.resize_within_capacity(growth, status.st_size);
  registry_.space.admit_new_piece();
  indexer_.index_name(name);
  catalog_.warm(name);
  std::string path;
  Body::Slots slots;
  {
    const ReadTransaction transaction(catalog_.index);
    path = registry_.path_for_new(name);
    slots = registry_.slots_of(name);
  }

  // The daemon has to be able to read and change it, whatever clients may do.
  if ((~status.st_mode & (S_IRUSR | S_IWUSR)) != 0) {
    chmod(file.proc_path().c_str(), (status.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
  }
  const std::optional<ChunkSums> sums = sums_if_quick(file, status.st_size);
  const LooseFiles::Placed placed = registry_.contents.loose.place(
      path, slots, {Intent::kMovedIn, catalog_.clock.now(), static_cast<uint64_t>(status.st_size)},
      [&](const File& slot, const std::string& leaf) {
        return renameat(directory.descriptor(), file_name.c_str(), slot.descriptor(), leaf.c_str());
      });
  registry_.contents.loose.count_change_in_place();
  try {
    const WriteTransaction transaction(catalog_.index);
    registry_.make_way(name, may_replace);
    Version version = version_of_file(catalog_.clock, status, placed.where.slot);
    catalog_.publish(name, version, Header::kMayDiffer, sums ? &*sums : nullptr);
  } catch (const Refusal&) {
    check(renameat(layout_.loose.descriptor(), placed.where.relative().c_str(),
                   directory.descriptor(), file_name.c_str()),
          "cannot put {} back", file_name);
    registry_.contents.loose.notes.retract(placed.note);
    throw;
  }
}

}  // namespace piecefs
