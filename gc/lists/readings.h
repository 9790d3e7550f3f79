// What a line of a keep-list may mean. A name can hold any character, so a line such as "a, b" has
// several readings. Keeping them all costs some garbage; choosing wrongly would cost a live piece.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gc/piece_id.h"

namespace piecefs {

constexpr size_t kMaxWordsInLine = 64;

// The likeliest comes first. There may be repeats.
using Readings = std::vector<std::string>;

// For a line that may hold other columns: every run of its words, as it stands and unquoted.
// EINVAL if it is not text, or has too many words.
Readings line_readings(std::string_view line);
// If the space around `line` belongs to the name.
std::vector<std::string_view> padded_readings(std::string_view line);
// For a table's cell, which holds one name.
Readings cell_readings(std::string_view cell);

// "é" is one character or two. Editors and macOS turn one into the other, and they look the same.
Readings other_unicode_forms(const std::string& name);

struct FoundIds {
  std::vector<PieceId> base32;
  std::vector<PieceId> hex;
  std::string_view damaged;    // a word that is nearly an id
  std::string_view satellite;  // a directory that is named as a satellite's is
};
// The ids that are spelled anywhere in `line`. `directory` completes a name that ls -R has split.
FoundIds find_ids(std::string_view line, std::string_view directory);

}  // namespace piecefs
