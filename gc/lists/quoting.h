// Undoes the ways in which programs quote a name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace piecefs {

// Replaces backslash escapes, as ls -b, C, JSON and PostgreSQL's COPY write them.
std::string unescape(std::string_view text);

// Replaces each %XX.
std::string decode_percents(std::string_view text);

struct Unquoted {
  std::string text;
  size_t length = 0;  // how much of the input it took, quotes included
};

// Each reads from the quote that `text` starts with, and gives nothing if it is never closed.
// A doubled quote stands for one: CSV and SQL.
std::optional<Unquoted> unquote_doubled(std::string_view text);
// With backslash escapes: JSON, git and ls -Q.
std::optional<Unquoted> unquote_escaped(std::string_view text);
// One word of a shell, such as 'a'\''b'$'\n': what ls shows on a terminal.
std::optional<Unquoted> unquote_shell(std::string_view text);

}  // namespace piecefs
