// Most names spell an id, and are stored as that id and the way it is spelled.
#pragma once

#include <string>
#include <string_view>

#include "gc/piece_id.h"

namespace piecefs {

// These numbers are stored.
enum class Spelling : char { kLiteral = 0, kStorj = 1, kStorjBare = 2, kHex = 3 };

struct SpelledLeaf {
  Spelling spelling = Spelling::kLiteral;
  PieceId id{};  // a Storj name lacks the first ten bits, which its directory spells
};

// Not kLiteral only if spell() gives exactly `leaf` back.
SpelledLeaf read_spelling(std::string_view leaf);
std::string spell(const SpelledLeaf& leaf);

}  // namespace piecefs
