// Storj's formats, written for tests and fuzz targets.
#pragma once

#include "fs/admin/import/hash_table.h"

namespace piecefs {

// A .sj1 file.
std::string piece_with_header(const std::string& content);

// `fields` are its first bytes.
std::string table_header(std::string_view fields);
// Kind 1 grows by appending.
std::string table_header(uint32_t created_day = 0, char kind = 1);
std::string table_slot(const TableRecord& record);
// A .sj1 file as a log has it. `record` must have the piece's place.
std::string log_entry(std::string_view piece, const TableRecord& record);

}  // namespace piecefs
