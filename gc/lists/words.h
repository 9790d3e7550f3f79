// The pieces of a line of text. Views point into the argument.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace piecefs {

inline bool has_any(std::string_view text, std::string_view letters) {
  // One search for each of a few letters is quicker than find_first_of().
  return std::ranges::any_of(letters, [&](char letter) { return text.contains(letter); });
}
// Whether `text` is not empty and holds nothing but `letters`.
inline bool made_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}
inline bool is_number(std::string_view text) { return made_of(text, "0123456789"); }

inline std::string_view without_cr(std::string_view line) {
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

// Whether `path` starts with `directory` and a slash.
inline bool is_inside(std::string_view path, std::string_view directory) {
  return path.size() > directory.size() && path[directory.size()] == '/' &&
         path.starts_with(directory);
}

// Whether `letter` is sure to be no part of a space or a separator.
inline bool is_ordinary(char letter) { return letter > ',' && letter < '|' && letter != ';'; }

std::string_view trim_padded(std::string_view text);
// Drops white space, the invisible kinds included, from both ends.
inline std::string_view trim(std::string_view text) {
  return text.empty() || (is_ordinary(text.front()) && is_ordinary(text.back()))
             ? text
             : trim_padded(text);
}

// What lies between white space and column separators.
std::vector<std::string_view> words_of(std::string_view line);

// Cuts at each of `separators`, and keeps empty parts.
std::vector<std::string_view> split_at(std::string_view text, std::string_view separators);

// The number that `text` starts with, or NaN, and the rest of it, trimmed.
std::pair<double, std::string_view> leading_number(std::string_view text);
// "50000000", "50,000,000", "50 000 000" or "50M". EINVAL for anything else.
uint64_t parse_count(std::string_view text);

// The start of `text` in quotes, for a message.
std::string excerpt(std::string_view text);

}  // namespace piecefs
