// Storj's formats, written for tests and fuzz targets.
#pragma once

#include "tools/cli/import/hash_table.h"

namespace piecefs {

// A .sj1 file.
std::string piece_with_header(const std::string& content);

// By default, of a table that grows by appending.
std::string table_header(std::string_view fields = {"HTBL\0\0\0\0\1\1", 10});
std::string table_slot(const TableRecord& record);

}  // namespace piecefs
