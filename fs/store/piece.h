// A piece as a file: one identity across writes, renames, trips to the trash and its deletion.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "fs/store/names.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {

// A larger piece is a file of its own.
constexpr uint64_t kLargestPackedBytes = 4 * kMiB;

struct PieceStatus {
  uint64_t size = 0;
  Time uploaded;
  Attributes attributes;
  bool deleted = false;
};

// Setting a piece's times renews its upload time, which is how clients protect one that they reuse.
enum class UploadTime { kKeep, kRenew };

// Who closes a descriptor. A child that has only inherited it seldom closes the last one.
enum class Closer { kOpener, kHeir };

// Thread-safe.
class Piece {
 public:
  virtual ~Piece() = default;

  virtual uint64_t inode() const = 0;
  // Of its version, if that is live or trashed.
  virtual std::optional<Seq> seq() = 0;
  virtual PieceStatus status() = 0;
  // EPERM in the trash.
  virtual void change_attributes(const std::function<void(Attributes&)>& change,
                                 UploadTime upload_time = UploadTime::kKeep) = 0;

  // A sweep spares a piece that is open for writing, and an open piece keeps its bytes.
  // ESTALE if the name that led here now means something else.
  // Gives a writer its number, and a reader none.
  virtual std::optional<uint64_t> open(bool writing) = 0;
  virtual void close(std::optional<uint64_t> writer) noexcept = 0;

  // These need it open, and the three after read() for writing.
  virtual size_t read(uint64_t offset, std::span<char> buffer) = 0;
  virtual void write(uint64_t offset, std::string_view bytes) = 0;
  virtual void resize(uint64_t size) = 0;
  // Makes the changes so far a new version, which survives a kill.
  virtual void flush(Closer closer = Closer::kOpener) = 0;
  // As flush, and it survives a power cut.
  virtual void sync() = 0;

  // These need it live, and the first two open.
  virtual void rename(const PieceName& name, bool may_replace) = 0;
  // Makes it the ordinary file `file_name`.
  virtual void move_out(const File& directory, const std::string& file_name, bool may_replace) = 0;
  // EPERM unless `target` is its own name under a day of the trash.
  virtual void move_to_trash(const PieceName& target, bool may_replace) = 0;
};

// Keeps a piece open.
class OpenPiece {
 public:
  OpenPiece(std::shared_ptr<Piece> piece, bool writing)
      : piece_(std::move(piece)), writer_(piece_->open(writing)) {}
  OpenPiece(OpenPiece&&) = default;
  ~OpenPiece() {
    if (piece_) piece_->close(writer_);
  }

  Piece* operator->() const { return piece_.get(); }
  const std::shared_ptr<Piece>& piece() const { return piece_; }
  bool writing() const { return writer_.has_value(); }

 private:
  std::shared_ptr<Piece> piece_;
  std::optional<uint64_t> writer_;
};

}  // namespace piecefs
