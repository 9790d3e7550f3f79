// The names that some text may stand for. A name can hold any character, so quotes or a space at
// its end may be part of it. Each reading is of the whole text: a part could be another piece.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace piecefs {

// The likeliest comes first. There may be repeats.
using Readings = std::vector<std::string>;

// `text` without and with its quotes, escapes and padding. EINVAL if it is not text.
Readings readings_of(std::string_view text);
// A short cut: whether `text` is sure to be its own only reading.
bool reads_as_it_stands(std::string_view text);

// "é" is one character or two. Editors and macOS turn one into the other, and they look the same.
Readings other_unicode_forms(std::string_view name);

}  // namespace piecefs
