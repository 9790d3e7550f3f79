// One end's mount: a client of its daemon's sync requests, and a reader of its pieces.
#pragma once

#include "fs/sync/requests.h"
#include "gc/reconcile/reconcile.h"
#include "util/directory.h"
#include "util/file.h"

namespace piecefs {

class Replica {
 public:
  using Progress = std::function<void(uint64_t done, uint64_t total)>;

  // Refuses anything but a working mount whose inventory is complete.
  explicit Replica(const std::string& mount);

  // With `by_content`, it reads every piece in the ranges, and fingerprints cover the content.
  void scan(uint64_t salt, bool by_content, const std::vector<CellRange>& ranges,
            const EntrySink& sink, const Progress& progress);
  // Those that are still live, in order.
  std::vector<NamedPiece> name(std::span<const uint64_t> handles);
  Occupant examine(std::string_view path);

  // Empty unless the piece is live. Counts no trash hit.
  File open_piece(const std::string& path);
  PieceDescription describe(const std::string& path, const File& piece) const;

  uint64_t free_bytes() const;
  void stage(uint64_t offset, std::string_view bytes);
  Occupant deliver(std::string_view path, const PieceDescription& piece, std::string_view tail);
  void make_durable() const { requests_.sync(); }

 private:
  // The answer lasts until the next request.
  std::string_view ask(const std::string& request);
  void add_contents(std::span<InventoryEntry> entries);

  const std::string mount_;
  File requests_;
  File blobs_;
  std::string answer_;
};

// Reads a piece a part at a time, and returns the hash of its content. Fails if it is damaged, or
// changes meanwhile.
uint64_t read_parts(const File& piece, const std::function<void(std::string_view)>& take = {});

}  // namespace piecefs
