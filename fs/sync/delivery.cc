#include "fs/sync/delivery.h"

#include <unistd.h>

#include "util/hash.h"

namespace piecefs {
namespace {

// Links and the like, below blobs/, are kept apart from the pieces.
bool ordinary_entry_in_way(const Places& places, const std::vector<std::string_view>& steps) {
  std::string path = "blobs";
  for (const std::string_view step : steps) {
    const File found = places.files.find_below(path.append("/").append(step), O_PATH);
    if (!found) return false;
    if (!S_ISDIR(found.stat().st_mode)) return true;
  }
  return false;
}

}  // namespace

Occupant occupant_of(Store& store, std::string_view path) {
  if (ordinary_entry_in_way(store.places(), piece_path_steps(path)))
    return Occupant::kSomethingElse;
  const Found found = store.find_path(path);
  if (found.directory || found.blocked) return Occupant::kSomethingElse;
  if (found.piece) return Occupant::kLivePiece;
  return found.swept ? Occupant::kTrashedPiece : Occupant::kNothing;
}

void Delivery::stage(uint64_t offset, std::string_view bytes) {
  if (offset == 0) {
    discard_staged();
    staged_name_ = fmt::format("x{:016x}", random_number());
    staged_ = store_.places().notes.open_below(staged_name_, O_RDWR | O_CREAT | O_EXCL);
  }
  if (!staged_ || staged_.size() != offset) fail(EINVAL, "a piece's parts are out of order");
  store_.check_room(Use::kPieceBytes, bytes.size());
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
  store_.check_room(Use::kNewPiece);
  const std::optional<PieceName> name = store_.make_directories_of(path, attributes);
  if (!name) return Occupant::kSomethingElse;
  try {
    if (in_parts) {
      store_staged(*name, attributes.back());
    } else {
      store_whole(*name, attributes.back(), tail);
    }
  } catch (const Error& error) {
    if (error.code() != EEXIST) throw;
    return Occupant::kLivePiece;
  }
  return Occupant::kNothing;
}

void Delivery::store_whole(const PieceName& name, const Attributes& attributes,
                           std::string_view content) {
  const OpenPiece piece = store_.create_piece(name, attributes);
  try {
    piece->write(0, content);
    piece->change_attributes([&](Attributes& written) { written = attributes; });
    piece->flush();
  } catch (const Error&) {
    // Closing would store what it has so far.
    if (!piece->status().deleted) store_.remove_piece(name);
    throw;
  }
}

void Delivery::store_staged(const PieceName& name, const Attributes& attributes) {
  describe_file(staged_, attributes);
  store_.move_in(store_.places().notes, staged_name_, name, false);
  staged_ = {};
  // A file cannot always carry them exactly.
  if (const auto piece = store_.find(name).piece) {
    piece->change_attributes([&](Attributes& moved_in) { moved_in = attributes; });
  }
}

void Delivery::discard_staged() noexcept {
  if (staged_) unlinkat(store_.places().notes.descriptor(), staged_name_.c_str(), 0);
  staged_ = {};
}

}  // namespace piecefs
