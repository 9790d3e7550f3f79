// Piece ids, and the ways that names spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "util/hash.h"

namespace piecefs {

using PieceId = Digest;

constexpr std::string_view kStorjSuffix = ".sj1";

// The id of the piece at `path` below its namespace, and of a keep-list's entry alike.
PieceId piece_id(std::string_view path);

// The id that `path` spells out, if it does: Storj's xx/rest.sj1, or the last component that is
// 64 hex digits.
std::optional<PieceId> spelled_id(std::string_view path);

// Encoders write lower case, and decoders take either case.
std::string to_hex(const PieceId& id);
std::string to_base32(const PieceId& id);
std::optional<PieceId> from_hex(std::string_view text);
std::optional<PieceId> from_base32(std::string_view text);

// xx/rest.sj1
std::string storj_path(const PieceId& id);

}  // namespace piecefs
