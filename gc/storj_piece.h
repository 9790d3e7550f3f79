// A Storj piece file: a header that holds the hash of the content, and then the content.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace piecefs {

constexpr size_t kStorjHeaderBytes = 512;

// Whether `path`, below its namespace, names such a file. Old pieces, without .sj1, have no header.
bool has_storj_header(std::string_view path);

// What is wrong with a whole piece file, such as "its header is garbled". Empty if nothing is.
std::optional<std::string> storj_piece_defect(std::string_view file);

}  // namespace piecefs
