#include "fs/admin/import/log_file.h"
#include "fs/admin/import/log_hint.h"
#include "gc/storj_piece.h"
#include "tests/fuzz/target.h"
#include "tests/hashstore/sample_formats.h"
#include "util/bytes.h"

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

// The input is a log. Whatever lies before a `|` becomes a piece, with a right record after it.
void fuzz_hashstore_log(std::string_view input) {
  std::string bytes;
  size_t planted = 0;
  for (size_t bar = input.find('|'); bar != std::string_view::npos; bar = input.find('|')) {
    // The first byte says how much of it is damage before the piece.
    const size_t damage = static_cast<uint8_t>(input[0]) % (bar + 1);
    bytes += input.substr(0, bar);
    const uint32_t length = bar - damage;
    bytes += table_slot({.offset = bytes.size() - length, .length = length});
    input.remove_prefix(bar + 1);
    ++planted;
  }
  bytes += input;

  const File log = file_with(bytes);
  const LogScan scan = scan_log(log);
  require(scan.records.size() >= planted, "every record is found");
  std::map<uint64_t, uint64_t> ends;
  for (const LogRange& gap : scan.gaps) ends[gap.begin] = gap.end;
  std::string piece;
  for (const TableRecord& record : scan.records) {
    ends[record.offset] = range_of(record).end;
    require(read_log_piece(log, record, piece) != "its log is cut short", "a piece is in its log");
  }
  uint64_t covered = 0;
  for (const auto& [begin, end] : ends) {
    require(begin == covered, "records and gaps follow each other");
    covered = end;
  }
  require(covered == bytes.size(), "the whole log is accounted for");
}

void fuzz_hashstore_hint(std::string_view input) {
  const LogHint hint = parse_log_hint(input);
  require(hint.largest && input.ends_with('\n'), "a hint is whole");
  for (const uint64_t log : hint.writable) {
    require(!hint.vouches_for(log), "no writable log is vouched for");
  }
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
          {"hashstore_log", fuzz_hashstore_log, {std::string(600, '\0') + "|damage|torn"}},
          {"hashstore_hint",
           fuzz_hashstore_hint,
           {"largest: 000000000000001f\nwritable: 0000000000000002\n"}},
          {"storj_piece",
           fuzz_storj_piece,
           {piece_with_header("content"), blake3_piece(std::string(2100, 'x'))}}};
}

}  // namespace piecefs
