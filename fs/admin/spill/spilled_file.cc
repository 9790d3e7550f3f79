#include "fs/admin/spill/spilled_file.h"

#include <csignal>

namespace piecefs {
namespace {

constexpr uint64_t kSpillChunkBytes = kMiB;

[[noreturn]] void fail_for_writer() { fail(EAGAIN, "a process has it open for writing"); }

}  // namespace

SpilledFile::SpilledFile(Store& store, std::shared_ptr<const File> directory, PieceName name)
    : store_(store),
      directory_(std::move(directory)),
      name_(std::move(name)),
      file_(directory_->open_below(name_.leaf, O_RDONLY | O_NONBLOCK)) {
  // The end of a lease sends a signal, and the usual one would end this process.
  check(fcntl(file_.descriptor(), F_SETSIG, SIGURG), "cannot choose the lease's signal");
  // This also refuses whatever is not a regular file.
  const int leased = fcntl(file_.descriptor(), F_SETLEASE, F_RDLCK);
  if (leased < 0 && errno == EAGAIN) fail_for_writer();
  check(leased, "cannot tell whether it is still being written, which takes its owner's lease");
  status_ = file_.stat();
}

void SpilledFile::upload(const Worker& worker) const {
  const Found found = store_.find(name_);
  if (found.directory) fail(EEXIST, "the store has a directory of that name");
  if (found.piece) {
    if (!is_stored_as(found.piece)) fail(EEXIST, "the store has different bytes under that name");
    // It was uploaded again, so no older filter may take it. Writing the same bytes says so.
    write_to(OpenPiece(found.piece, true), worker);
    return;
  }
  store_.check_room(Use::kPieceBytes, size());
  const OpenPiece piece = store_.create_piece(name_, attributes_of(status_));
  try {
    write_to(piece, worker);
  } catch (const Error&) {
    // Closing it would store what has been written so far.
    store_.remove_piece(name_);
    throw;
  }
}

void SpilledFile::delete_if_stored() const {
  const Found found = store_.find(name_);
  if (!found.piece || !is_stored_as(found.piece)) fail(EIO, "the store did not give it back");
  const auto named = examine(*directory_, name_.leaf);
  if (!named) return;
  if (named->st_ino != status_.st_ino) fail(EAGAIN, "it was replaced meanwhile");
  check_lease();
  directory_->remove(name_.leaf);
}

void SpilledFile::check_lease() const {
  if (fcntl(file_.descriptor(), F_GETLEASE) != F_RDLCK) fail_for_writer();
}

std::string SpilledFile::read_chunk(uint64_t offset) const {
  std::string chunk(std::min(kSpillChunkBytes, size() - offset), '\0');
  const size_t filled = file_.read_at(offset, chunk);
  check_lease();
  if (filled != chunk.size()) fail(EIO, "it is shorter than its size says");
  return chunk;
}

bool SpilledFile::is_stored_as(const std::shared_ptr<Piece>& piece) const {
  const OpenPiece stored(piece, false);
  if (stored->status().size != size()) return false;
  for (uint64_t offset = 0; offset < size(); offset += kSpillChunkBytes) {
    const std::string expected = read_chunk(offset);
    std::string actual(expected.size(), '\0');
    actual.resize(stored->read(offset, actual));
    if (actual != expected) return false;
  }
  return true;
}

void SpilledFile::write_to(const OpenPiece& piece, const Worker& worker) const {
  for (uint64_t offset = 0; offset < size(); offset += kSpillChunkBytes) {
    if (worker.stopping()) fail(ECANCELED, "the mount is ending");
    piece->write(offset, read_chunk(offset));
  }
  check_lease();
  piece->change_attributes([&](Attributes& attributes) { attributes = attributes_of(status_); });
  piece->flush();
}

}  // namespace piecefs
