// Recognises the lines that ls, psql and sqlite3 print. Each takes a line that has been trimmed.
#pragma once

#include <optional>
#include <string_view>

namespace piecefs {

// The line under a table's header, or one of its borders.
bool is_ruler(std::string_view line);
// "(3 rows)"
bool is_row_count(std::string_view line);
// Whether it names a usual column, such as "piece_id" or "name".
bool looks_like_header(std::string_view line);
// A ruler, a row count, "total 12", a comment and the like.
bool is_decoration(std::string_view line);

struct LongListing {
  bool is_directory = false;
  bool is_from_walk = false;  // it is laid out as by find, tar or rsync, and not as by ls -l
  std::string_view name;      // a guess: the date's format varies
};
// A line of ls -l, find -ls, tar tv or rsync --list-only.
std::optional<LongListing> long_listing(std::string_view line);

// What follows the hash in a line of sha256sum, md5sum or b3sum.
std::optional<std::string_view> checksummed_name(std::string_view line);

// Throws EINVAL if the line shows that its list is incomplete or cannot be read.
void check_line_form(std::string_view line);

}  // namespace piecefs
