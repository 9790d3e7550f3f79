// Puts whole Storj pieces into a store, with the upload time and the state that they had elsewhere.
#pragma once

#include "fs/store/engine/engine.h"

namespace piecefs {

struct IncomingPiece {
  std::string_view namespace_name;
  PieceId id{};
  std::string_view bytes;
  Time uploaded;
  std::optional<Time> trashed;  // the last moment at which it may have gone to the trash
  Attributes directory;         // for new directories. The piece gets them less the execute bits
};

enum class Taken {
  kStored,
  kPresent,    // the store has the same content, and keeps it at least as long
  kNameTaken,  // by a live piece with other content, which stays
};

// Repeating it changes nothing. A live copy replaces the same content in the trash, and a trashed
// one never displaces a live one. Durable after the index's next sync.
Taken import_piece(Engine& store, const IncomingPiece& piece);

}  // namespace piecefs
