// Whatever changes a piece's version goes through its one StoredPiece.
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

// Thread-safe.
class StoredPiece final : public Piece, public std::enable_shared_from_this<StoredPiece> {
 public:
  StoredPiece(Registry& registry, PieceName name, const Version& version);
  StoredPiece(Registry& registry, PieceName name, uint64_t inode, const Attributes& attributes);
  ~StoredPiece() override;

  uint64_t inode() const override { return inode_; }
  std::optional<Seq> seq() override;
  PieceStatus status() override;
  void change_attributes(const std::function<void(Attributes&)>& change,
                         UploadTime upload_time) override;
  std::optional<uint64_t> open(bool writing) override;
  void close(std::optional<uint64_t> writer) noexcept override;
  size_t read(uint64_t offset, std::span<char> buffer) override;
  void write(uint64_t offset, std::string_view bytes) override;
  void resize(uint64_t size) override;
  void flush(Closer closer) override;
  void sync() override;
  void rename(const PieceName& name, bool may_replace) override;
  void move_out(const File& directory, const std::string& file_name, bool may_replace) override;
  void move_to_trash(const PieceName& target, bool may_replace) override;
  // Call before a rename that is not the writer's own, as that ends the upload. Needs it open.
  void trash_what_an_upload_replaces();

  const PieceName& name() const IN_TRANSACTION { return name_; }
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
  void succeed_with(const PieceName& name, Version next, const Location& location,
                    const ChunkSums* sums) IN_WRITE_TRANSACTION;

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

}  // namespace piecefs
