#include "gc/storj_piece.h"
#include "gc/support/bytes.h"
#include "tests/fuzz/target.h"
#include "tests/hashstore/sample_formats.h"

namespace piecefs {
namespace {

// The input is the header's fields and then each slot's. They get right checksums, but for a last
// slot that is cut short.
void fuzz_hashstore_table(std::string_view input) {
  constexpr size_t kFieldBytes = kTableSlotBytes - sizeof(uint64_t);
  std::string bytes = table_header(input.substr(0, kFieldBytes));
  for (size_t at = kFieldBytes; at < input.size(); at += kFieldBytes) {
    const std::string_view fields = input.substr(at, kFieldBytes);
    bytes.append(fields).append(bytes_of(checksum(fields) >> 1));
  }
  std::map<PieceId, std::string> latest;
  for (size_t at = kTableHeaderBytes; at + kTableSlotBytes <= bytes.size(); at += kTableSlotBytes) {
    const std::string slot = bytes.substr(at, kTableSlotBytes);
    if (const auto record = decode_table_record(slot)) latest[record->id] = slot;
  }

  const HashTable table(file_with(bytes), 2);
  table.for_each_log(table.logs(), [&](uint64_t log, std::span<const TableRecord> records) {
    for (const TableRecord& record : records) {
      require(record.log == log && latest[record.id] == table_slot(record),
              "an id's last record counts, once");
      latest.erase(record.id);
    }
  });
  require(latest.empty(), "every id is visited");
}

std::string hashstore_table_seed() {
  std::string seed = table_header().substr(0, kTableSlotBytes - sizeof(uint64_t));
  for (const char* name : {"a", "b", "a", "c"}) {
    const std::string slot = table_slot({sha256(name), seed.size() % 3, seed.size(), 600, 20820});
    seed += slot.substr(0, slot.size() - sizeof(uint64_t));
  }
  return seed;
}

void fuzz_storj_piece(std::string_view input) {
  if (storj_piece_defect(input)) return;
  require(storj_piece_defect(std::string(input) + "x").has_value(),
          "a piece with other content is damaged");
}

std::string blake3_piece(const std::string& content) {
  std::string header("\x00\x24\x30\x01\x12\x20", 6);
  header.append(bytes_of(blake3(content))).resize(kStorjHeaderBytes);
  return header + content;
}

}  // namespace

std::vector<FuzzTarget> storj_targets() {
  return {{"hashstore_table", fuzz_hashstore_table, {hashstore_table_seed()}},
          {"storj_piece",
           fuzz_storj_piece,
           {piece_with_header("content"), blake3_piece(std::string(2100, 'x'))}}};
}

}  // namespace piecefs
