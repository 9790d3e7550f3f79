// What clients do with the names of pieces.
#pragma once

#include "fs/store/pieces/indexer.h"
#include "fs/store/pieces/stored_piece.h"
#include "fs/store/store.h"

namespace piecefs {

// Thread-safe.
class Pieces {
 public:
  Pieces(Registry& registry, Indexer& indexer, const Layout& layout)
      : registry_(registry), catalog_(registry.catalog), indexer_(indexer), layout_(layout) {}

  Found find(const PieceName& name);
  Found find_path(std::string_view path);
  // It knows only of versions that are live or trashed.
  std::shared_ptr<Piece> find_by_seq(Seq seq);

  // Makes an empty piece, open for writing. EEXIST if the name is taken.
  OpenPiece create(const PieceName& name, const Attributes& attributes);
  // Deletes a live or trashed piece. EPERM if its sweep is held.
  void remove(const PieceName& name);

  // Makes the ordinary file `file_name` a loose piece, with no copy.
  void move_in(const File& directory, const std::string& file_name, const PieceName& name,
               bool may_replace);

 private:
  Found find_indexed(const PieceName& name);
  // These take the name in blobs/. The first gives null unless the record settles it.
  std::shared_ptr<Piece> find_by_record(const PieceName& name,
                                        const Sighting& record) OUTSIDE_TRANSACTION;
  Found find_by_row(const PieceName& name, const View& view) IN_TRANSACTION;

  Registry& registry_;
  Catalog& catalog_;
  Indexer& indexer_;
  const Layout& layout_;
};

// The version that describes a plain file in `slot`.
Version version_of_file(const Clock& clock, const struct stat& file, uint64_t slot);

}  // namespace piecefs
