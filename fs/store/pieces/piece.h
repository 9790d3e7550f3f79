// A piece as a file: one identity across writes, renames, trips to the trash and its deletion.
// Whatever changes a piece's version goes through its one Piece.
//
// Lock order: a piece's mutex, the packs' append lock, the index's lock.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "fs/store/pieces/body.h"
#include "fs/store/pieces/registry.h"
#include "fs/store/pieces/upload.h"

namespace piecefs {

struct PieceStatus {
  uint64_t size = 0;
  Time uploaded;
  Attributes attributes;
  bool deleted = false;
};

// Thread-safe.
class Piece : public std::enable_shared_from_this<Piece> {
 public:
  Piece(Registry& registry, PieceName name, const Version& version);
  Piece(Registry& registry, PieceName name, uint64_t inode, const Attributes& attributes);
  ~Piece();

  uint64_t inode() const { return inode_; }
  PieceStatus status();
  // EPERM in the trash.
  void change_attributes(const std::function<void(Attributes&)>& change);

  // A sweep spares a piece that is open for writing, and an open piece keeps its bytes.
  // ESTALE if the name that led here now means something else.
  // Gives a writer its number, and a reader none.
  std::optional<uint64_t> open(bool writing);
  void close(std::optional<uint64_t> writer) noexcept;

  // These need it open, and the last three for writing.
  size_t read(uint64_t offset, std::span<char> buffer);
  void write(uint64_t offset, std::string_view bytes);
  void resize(uint64_t size);
  // Makes the changes so far a new version, which survives a kill.
  void flush(Closer closer = Closer::kOpener);
  // As flush, and it survives a power cut.
  void sync();

  // These need it open and live.
  void rename(const PieceName& name, bool may_replace);
  // Makes it the ordinary file `file_name`.
  void move_out(const File& directory, const std::string& file_name, bool may_replace);
  // Flushes it, and runs `change` as a change of the index with no write in between.
  void change_while_settled(const std::function<void(const PieceName&, const Version&)>& change);

  const std::optional<Version>& version() const IN_TRANSACTION { return version_; }
  bool open_for_writing() const IN_TRANSACTION { return writers_ > 0; }
  void found_in_trash(bool in_trash) IN_TRANSACTION { found_in_trash_ = in_trash; }

 private:
  class Moving;

  bool is_draft() const IN_TRANSACTION;
  bool is_live() const IN_TRANSACTION;
  bool is_trashed() const IN_TRANSACTION;
  void check_may_open(bool writing) const IN_TRANSACTION;
  void count_close(bool writing) IN_TRANSACTION;

  // These need mutex_.
  auto with_body(auto access);
  void check_not_trashed();
  void begin_change();
  void store_changes(Closer closer = Closer::kOpener);
  // Stores the changes as final, so that no recovery takes them back.
  void settle();
  void finish_upload();
  void close_writer(uint64_t writer);
  Version next_version() const;
  void succeed_with(const PieceName& name, const std::string& path, Version next,
                    const Location& location, uint64_t pack_tail) IN_WRITE_TRANSACTION;

  Registry& registry_;
  const uint64_t inode_;

  // Changed under both mutex_ and the index's lock, so either is enough to read them.
  PieceName name_;
  std::optional<Version> version_;  // the last that was stored, in whatever state it is now
  int opens_ = 0;
  int writers_ = 0;

  bool found_in_trash_ UNDER_INDEX_LOCK = false;  // by the last look-up

  std::mutex mutex_;  // guards the members below
  Attributes attributes_;
  Time last_written_;
  uint64_t last_writer_ = 0;
  std::optional<Upload> upload_;
  std::unique_ptr<Body> body_;  // while it is open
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
