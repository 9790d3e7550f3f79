#include "tests/hashstore/sample_hashstore.h"

namespace piecefs {

std::string sample_piece(uint64_t seed, size_t content_bytes) {
  return piece_with_header(sample_content(seed, content_bytes));
}

Path SampleStore::log_path(uint64_t log) const {
  // Older nodes leave the last part out.
  return directory_ /
         fmt::format("{:02x}/log-{:016x}{}", log % 256, log, log % 2 == 0 ? "-00000000" : "");
}

TableRecord SampleStore::append(std::string_view piece, TableRecord record) const {
  std::filesystem::create_directories(log_path(record.log).parent_path());
  const File log = File::open(log_path(record.log), O_WRONLY | O_CREAT);
  record.offset = log.size();
  record.length = piece.size();
  log.write_at(record.offset, log_entry(piece, record));
  return record;
}

TableRecord SampleStore::add(std::string_view piece, const TableRecord& record) {
  const TableRecord placed = append(piece, record);
  list(placed);
  return placed;
}

void SampleStore::write_table(const std::string& name, uint32_t created_day) const {
  std::filesystem::create_directories(directory_ / "meta");
  write_file(directory_ / "meta/lock", "");
  write_file(directory_ / "meta" / name, table_header(created_day) + slots_);
}

void SampleStore::write_hint(std::string_view text, const std::string& name) const {
  write_file(directory_ / "meta" / name, text);
}

}  // namespace piecefs
