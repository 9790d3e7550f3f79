// Recognises the lines that programs print besides plain names. Each takes a trimmed line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace piecefs {

// The line under a table's header, or one of its borders.
bool is_ruler(std::string_view line);
// "(3 rows)"
bool is_row_count(std::string_view line);
// A ruler, a row count, a comment and the like.
bool is_decoration(std::string_view line);
// What lies between the borders of a row, or all of it if it has none.
std::string_view without_borders(std::string_view line);

// "Piece ID", "piece_id" and "pieceId" are one name.
std::string column_key(std::string_view name);
// Whether it is a usual name for a column of pieces, such as "piece_id" or "path".
bool is_column_name(std::string_view line);
bool is_header_of_several_columns(std::string_view line);
bool is_ruler_of_several_columns(std::string_view line);

// The programs that print such a line, if it has more than a file's path in it.
std::optional<std::string_view> listing_programs(std::string_view line);

// Throws EINVAL if the line shows that its list is incomplete or cannot be read.
void check_line_form(std::string_view line);

}  // namespace piecefs
