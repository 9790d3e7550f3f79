#include "fs/tree/control/sync/delivery.h"

#include <unistd.h>

#include "util/hash.h"

namespace piecefs {
namespace {

// Links and the like, below blobs/, are kept apart from the pieces.
bool ordinary_entry_in_way(const Layout& layout, const Route& steps) {
  std::string path = "blobs";
  for (const std::string_view step : steps) {
    const File found = layout.files.find_below(path.append("/").append(step), O_PATH);
    if (!found) return false;
    if (!S_ISDIR(found.stat().st_mode)) return true;
  }
  return false;
}

// Empty if a piece has taken the name of one of them meanwhile.
std::optional<DirectoryId> make_directories_of(Store& store, const Route& steps,
                                               std::span<const Attributes> attributes) {
  const WriteTransaction transaction(store.index);
  const Directory* directory = nullptr;
  for (size_t depth = 0; depth + 1 < steps.size(); ++depth) {
    const Route route(steps.begin(), steps.begin() + depth + 1);
    directory = store.folders.make_route(route, attributes[depth]);
    if (directory == nullptr) return std::nullopt;
  }
  return directory != nullptr ? std::optional(directory->id) : std::nullopt;
}

}  // namespace

Occupant occupant_of(Store& store, std::string_view path) {
  const Route steps = piece_path_steps(path);
  if (ordinary_entry_in_way(store.layout, steps)) return Occupant::kSomethingElse;
  DirectoryId directory = kBlobsRoot;
  for (const std::string_view step : std::span(steps).first(steps.size() - 1)) {
    const PieceName name{directory, std::string(step)};
    if (store.pieces.find(name).piece) return Occupant::kSomethingElse;
    // A directory that was removed stays on, hidden, for its trashed pieces.
    const ReadTransaction transaction(store.index);
    const Directory* below = store.catalog.directories.follow(name.directory, {step});
    directory = below != nullptr ? below->id : 0;
    if (directory == 0) return Occupant::kNothing;
  }
  const Pieces::Found found = store.pieces.find({directory, std::string(steps.back())});
  if (found.directory) return Occupant::kSomethingElse;
  if (found.piece) return Occupant::kLivePiece;
  return found.swept ? Occupant::kTrashedPiece : Occupant::kNothing;
}

void Delivery::stage(uint64_t offset, std::string_view bytes) {
  if (offset == 0) {
    discard_staged();
    staged_name_ = fmt::format("x{:016x}", random_number());
    staged_ = store_.layout.notes.open_below(staged_name_, O_RDWR | O_CREAT | O_EXCL);
  }
  if (!staged_ || staged_.size() != offset) fail(EINVAL, "a piece's parts are out of order");
  store_.space.admit_to_disk(bytes.size());
  staged_.write_at(offset, bytes);
}

Occupant Delivery::deliver(std::string_view path, const PieceDescription& piece,
                           std::string_view tail) {
  if (tail.size() > piece.size) fail(EINVAL, "a piece is longer than its size");
  const bool in_parts = tail.size() < piece.size;
  if (in_parts) {
    stage(piece.size - tail.size(), tail);
    // Once the file has moved in, a crash keeps it, whatever of it has reached the disk.
    staged_.sync_data();
  }
  const Occupant occupant = occupant_of(store_, path);
  if (occupant != Occupant::kNothing) return occupant;

  // Set-id bits would lend the other store's users to this machine.
  std::vector<Attributes> attributes = piece.attributes;
  for (Attributes& step : attributes) step.mode &= ALLPERMS & ~S_ISUID;
  attributes.back().mode &= ACCESSPERMS;
  const Route steps = piece_path_steps(path);
  store_.space.admit_new_piece();
  const auto directory = make_directories_of(store_, steps, attributes);
  if (!directory) return Occupant::kSomethingElse;
  const PieceName name{*directory, std::string(steps.back())};
  try {
    in_parts ? store_staged(name, attributes.back()) : store_whole(name, attributes.back(), tail);
  } catch (const Error& error) {
    if (error.code() != EEXIST) throw;
    return Occupant::kLivePiece;
  }
  return Occupant::kNothing;
}

void Delivery::store_whole(const PieceName& name, const Attributes& attributes,
                           std::string_view content) {
  const OpenPiece piece = store_.pieces.create(name, attributes);
  try {
    piece->write(0, content);
    piece->change_attributes([&](Attributes& written) { written = attributes; });
    piece->flush();
  } catch (const Error&) {
    // Closing would store what it has so far.
    if (!piece->status().deleted) store_.pieces.remove(name);
    throw;
  }
}

void Delivery::store_staged(const PieceName& name, const Attributes& attributes) {
  LooseFiles::describe(staged_, attributes);
  store_.pieces.move_in(store_.layout.notes, staged_name_, name, false);
  staged_ = {};
  // A file cannot always carry them exactly.
  if (const auto piece = store_.pieces.find(name).piece) {
    piece->change_attributes([&](Attributes& moved_in) { moved_in = attributes; });
  }
}

void Delivery::discard_staged() noexcept {
  if (staged_) unlinkat(store_.layout.notes.descriptor(), staged_name_.c_str(), 0);
  staged_ = {};
}

}  // namespace piecefs
