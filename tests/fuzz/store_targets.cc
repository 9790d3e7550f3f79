#include <unistd.h>

#include <filesystem>

#include "fs/store/catalog/catalog.h"
#include "fs/store/codec.h"
#include "fs/store/content/pack_record.h"
#include "fs/store/index/row_block.h"
#include "fs/store/index/seals.h"
#include "tests/fuzz/target.h"

namespace piecefs {
namespace {

// Exists as long as the object does.
struct ScratchDirectory {
  ScratchDirectory() { std::filesystem::create_directory(path); }
  ~ScratchDirectory() { std::filesystem::remove_all(path); }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("piecefs-fuzz-{}", getpid());
};

void fuzz_journal(std::string_view input) {
  const ScratchDirectory scratch;
  const File directory = File::open(scratch.path, O_RDONLY | O_DIRECTORY);
  const size_t wanted_cut = take_choice(input);
  const size_t cut = std::min(wanted_cut, input.size());
  const Journal journal(directory);
  directory.open_below("journal-0", O_WRONLY).write_at(0, input.substr(0, cut));
  directory.open_below("journal-1", O_WRONLY).write_at(0, input.substr(cut));
  journal.replay({}, [&](std::string_view record) {
    require(input.contains(record), "a replay invents nothing");
    return true;
  });
}

std::string journal_seed() {
  const ScratchDirectory scratch;
  const File directory = File::open(scratch.path, O_RDONLY | O_DIRECTORY);
  Journal journal(directory);
  journal.append("first");
  journal.append("second");
  journal.next_turn();
  journal.append("third");
  const std::string first = directory.open_below("journal-0", O_RDONLY).read_all();
  return static_cast<char>(first.size()) + first +
         directory.open_below("journal-1", O_RDONLY).read_all();
}

struct ClaimedContent : IndexedContent {
  void sync() override {}
  bool holds(std::string_view claim) override { return claim != "lost"; }
  bool note_damaged_journal() override { return true; }
};

// The input is one record, which gets a right checksum and is replayed into a new index.
void fuzz_journal_record(std::string_view input) {
  const ScratchDirectory scratch;
  Layout::create(scratch.path, {}, Index::create);
  const Layout layout(scratch.path);
  Journal::Mark start;
  {
    const Database database(layout.index);
    Database::Reader reader(database);
    const std::string key = key_in(Table::kCheckpoint);
    start = decode<Checkpoint>(unseal({key, *reader.get(key)})).journal;
  }
  Journal journal(layout.index);
  journal.restart(start);
  journal.append(input);

  Health health;
  Space space(layout, {});
  ClaimedContent content;
  Index index(layout, health, space, content);
  const ReadTransaction transaction(index);
  index.for_each(Table::kNames, [&](const Row& row) {
    require(input.contains(row.value), "a replay invents no row");
  });
}

// The input is a header less its checksum.
void fuzz_pack_record(std::string_view input) {
  constexpr uint64_t kSalt = 7;
  const std::string bytes = std::string(bytes_of(checksum(input, kSalt))).append(input);
  const auto header = decode_record_header(bytes, kSalt);
  if (!header) return;
  require(encode_record_header(*header, kSalt) == bytes, "a header has one encoding");
  require(!decode_record_header(bytes, kSalt + 1), "a header holds only at its own address");
}

void fuzz_ledger_block(std::string_view input) {
  const LedgerBlock block(input);
  std::vector<LedgerRow> rows;
  rows.reserve(block.size());
  for (size_t row = 0; row < block.size(); ++row) rows.push_back(block.row(row));
  require(block.lower_bound(rows.back().seq) <= block.size(), "a search stays in the block");
  const std::string encoded = LedgerBlock::encode(rows);
  const LedgerBlock again(encoded);
  for (size_t row = 0; row < block.size(); ++row) {
    require(again.row(row).name == rows[row].name && again.location(row) == rows[row].location &&
                again.seq(row) == rows[row].seq && again.uploaded(row) == rows[row].uploaded,
            "a block survives being written again");
  }
}

std::string ledger_block_seed() {
  const PieceId id = sha256("1");
  return LedgerBlock::encode(std::vector<LedgerRow>{
      {1, id, from_nanos(1'000), 600, {0, 90}, {3, storj_path(id).substr(3)}},
      {2, id, from_nanos(9'000'000), 5 * kMiB, {1, 0}, {4, "a.jpg"}},
      {9, id, from_nanos(9'000'001), 0, {77, 50}, {4, "b.jpg"}},
      {10, id, from_nanos(9'000'002), 1, {78, 50}, {4, to_hex(id)}}});
}

// The input is a page of a block.
void fuzz_row_page(std::string_view input) {
  std::map<std::string, std::string> rows;
  PageReader reader(input);
  while (const auto row = reader.next()) rows["n" + std::string(row->key)] = row->value;

  Changes stored;
  BlockWriter writer(stored, "");
  for (const auto& [key, value] : rows) writer.add({key, value});
  writer.finish(kLastBlockEnd);
  std::map<std::string, std::string> again;
  for (const auto& [key, sealed] : stored) {
    if (!is_in(Table::kBlockLabels, key)) continue;
    auto label = decode<BlockLabel>(unseal({key, *sealed}));
    label.end = key.substr(1);
    if (!label.has_rows()) continue;
    const RowBlock block(label, *stored.at(label.body_key()));
    for (size_t page = 0; page < block.page_count(); ++page) {
      PageReader page_rows(block.checked_page(page));
      while (const auto row = page_rows.next()) again[std::string(row->key)] = row->value;
    }
  }
  require(again == rows, "rows survive being written as blocks");
}

template <typename Value>
void rewrite_row(std::string_view row) {
  const std::string encoded = encode(decode<Value>(row));
  require(encode(decode<Value>(encoded)) == encoded, "a row survives being written again");
}

// The first byte names the table, as a key's does. A name's key stands for itself.
void fuzz_index_row(std::string_view input) {
  const std::string_view key = input;
  switch (take_choice(input)) {
    case 'C':
      return rewrite_row<Counters>(input);
    case 'D':
      return rewrite_row<Directory>(input);
    case 'S':
      return rewrite_row<Sweep>(input);
    case 'T':
      return rewrite_row<Namespace>(input);
    case 'V': {
      const std::string encoded = encode_versions(decode_versions(input));
      return require(encode_versions(decode_versions(encoded)) == encoded,
                     "versions survive being written again");
    }
    case 'n': {
      const PieceName name = name_in_key(key);
      return require(name_in_key(name_key(name)) == name, "a name survives being written again");
    }
    default:
      return;
  }
}

std::vector<std::string> index_row_seeds() {
  const Version version{5, 6, {7, 90}, 600, from_nanos(1'000'000), {0644, 1, 2, from_nanos(5)}};
  return {"C" + encode(Counters{}),
          "D" + encode(Directory{.parent = 1, .name = "demo"}),
          "S" + encode(Sweep{.number = 1, .namespace_name = "demo", .day = "2026-12-01"}),
          "T" + encode(Namespace{.name = "demo"}),
          "V" + encode_versions({version, version}),
          name_key({3, "a.jpg"}),
          name_key({3, storj_path(sha256("1")).substr(3)})};
}

}  // namespace

std::vector<FuzzTarget> store_targets() {
  const std::string header = encode_record_header({"demo/a.jpg", 600}, 0).substr(sizeof(uint64_t));
  const std::string record = encode(0, "na", "value", 1, "nb", 2, "claim");
  return {{"journal", fuzz_journal, {journal_seed()}},
          {"journal_record", fuzz_journal_record, {record, record + encode(2, "lost")}},
          {"pack_record", fuzz_pack_record, {header}},
          {"ledger_block", fuzz_ledger_block, {ledger_block_seed()}},
          {"row_page", fuzz_row_page, {encode(0, "abc", "first", 2, "d", "second")}},
          {"index_row", fuzz_index_row, index_row_seeds()}};
}

}  // namespace piecefs
