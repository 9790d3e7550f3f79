#include "tests/hashstore/sample_formats.h"

#include "gc/storj_piece.h"
#include "util/bytes.h"

namespace piecefs {

std::string piece_with_header(const std::string& content) {
  std::string header("\x00\x22\x12\x20", 4);
  header += bytes_of(sha256(content));
  header.resize(kStorjHeaderBytes);
  return header + content;
}

std::string table_header(std::string_view fields) {
  std::string header(fields);
  header.resize(kTableHeaderBytes - sizeof(uint64_t));
  return header + sortable(checksum(header));
}

std::string table_header(uint32_t created_day, char kind) {
  std::string fields = "HTBL";
  fields += bytes_of(std::byteswap(created_day));
  fields += '\1';
  fields += kind;
  return table_header(fields);
}

std::string table_slot(const TableRecord& record) {
  std::string slot(bytes_of(record.id));
  const auto put = [&](uint64_t number, size_t width) { slot.append(bytes_of(number), 0, width); };
  put(record.offset, 6);
  put(record.log, 8);
  put(record.length, 4);
  put(record.created_day, 3);
  put(record.expiry_day << 1 | (record.trashed ? 1 : 0), 3);
  put(checksum(slot) >> 1, 8);
  return slot;
}

std::string log_entry(std::string_view piece, const TableRecord& record) {
  std::string entry(piece.substr(kStorjHeaderBytes));
  entry += piece.substr(0, kStorjHeaderBytes);
  entry += table_slot(record);
  return entry;
}

}  // namespace piecefs
