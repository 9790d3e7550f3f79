#include <algorithm>

#include "gc/lists/entry_reader.h"
#include "gc/lists/keep_list.h"
#include "gc/lists/node_table.h"
#include "tests/fuzz/target.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

// The digits 0 to 7 choose as their own three bits do.
ListFormat take_format(std::string_view& input) {
  const unsigned choice = take_choice(input);
  return {.namespace_name = (choice & 1) != 0 ? kSeedSatellite : "demo",
          .literal = (choice & 2) != 0,
          .unambiguous = (choice & 4) != 0};
}

void read_list(std::string_view input, const ListFormat& format) {
  uint64_t last_line = 0;
  read_keep_list(file_with(input), format, [&](const ListBatch& batch) {
    require(batch.ids.size() == batch.entries.size(), "each entry has an id");
    require(batch.spare_owners.size() == batch.spare_ids.size(), "each spare has an owner");
    for (const size_t owner : batch.spare_owners) {
      require(owner < batch.entries.size() || owner == ListBatch::kNoEntry, "an owner exists");
    }
    for (const ListEntry& entry : batch.entries) {
      require(entry.line_number >= last_line, "entries come in order");
      last_line = entry.line_number;
      require(!printable(entry.text).contains('\n'), "an entry shows as one line");
    }
  });
}

void fuzz_keep_list(std::string_view input) {
  const ListFormat format = take_format(input);
  read_list(input, format);
}

// Without a list's large buffers around it, one entry gets far more tries in the same time.
void fuzz_list_entry(std::string_view input) {
  const ListFormat format = take_format(input);
  const EntryReader reader(format.namespace_name, format.literal);
  EntryIds ids;
  const PieceId likely = reader.read_cell(input, ids);
  require(!std::ranges::contains(ids.spare, likely), "a spare reading is not the likeliest");
  require(ids.spare.empty() || !reader.ids_only(), "a satellite's entry has one reading");
  reader.namesakes_of(input);
}

std::vector<std::string> list_entry_seeds() {
  const PieceId id = sha256("1");
  return {"0./blobs/demo/caf\xc3\xa9",
          "0$'two\\nlines\\303'",
          "0\"say \"\"hi\"\"\"",
          "0/mnt/.trash/demo/2026-12-01/a%20b",
          "0a b/sha256:" + to_hex(id),
          "1" + storj_path(id),
          "2 a"};
}

void fuzz_table(std::string_view input) {
  ListFormat format = take_format(input);
  format.column = take_choice(input) % 2 == 0 ? "piece" : "2";
  read_list(input, format);
}

void require_file_names(const NodeNames& nodes) {
  for (size_t node = 0; node < nodes.size(); ++node) {
    const std::string& name = nodes.name(node);
    require(!name.empty() && name.find_first_of({"/\0", 2}) == std::string::npos,
            "a node's name can name a file");
  }
}

void fuzz_node_rows(std::string_view input) {
  const ListFormat format = take_format(input);
  NodeNames nodes;
  read_node_rows(file_with(input), format, "", nodes,
                 [&](size_t node, std::span<const PieceId> likely, std::span<const PieceId>) {
                   require(node < nodes.size() && likely.size() == 1,
                           "a row has a node and a piece");
                 });
  require_file_names(nodes);
}

void fuzz_node_counts(std::string_view input) {
  NodeNames nodes;
  const size_t counts = read_node_counts(file_with(input), nodes).size();
  require(counts == nodes.size(), "each node has a count");
  require_file_names(nodes);
}

std::vector<std::string> keep_list_seeds() {
  using namespace std::string_literals;
  const PieceId id = sha256("1");
  return {"0a.jpg\n./2026/12/c.tar.gz\r\n/mnt/blobs/demo/caf\xc3\xa9\n",
          "0\xef\xbb\xbf\"my photo.jpg\"\n'it'\\''s'\n$'two\\nlines'\na\\ b\n",
          "0.\n./sub\n./sub/b c\ndemo/d/e\ndemo/d/\n",
          "0+---+\n| name |\n+---+\n| a |\n+---+\n",
          "0# a\n7 8 -rw-r--r-- b c\n",
          "0 name \n------\n a.jpg\n(1 row)\n",
          "0./a\0./b c\0"s,
          "0\xff\xfex\0\r\0\n\0\x3d\xd8\x00\xde\n\0"s,
          fmt::format("0sha256:{0}\n  \"sha256:{0}\",\n{0} a.jpg\n", to_hex(id)),
          fmt::format("1piece_id\n{}\n\\x{}\nblobs/{}/{}\n", to_base32(id), to_hex(id),
                      kSeedSatellite, storj_path(id)),
          "2 a b\n'q'\n",
          "4a\nb/c\n"};
}

// Each has a node's column and then a piece's, and begins with `choices`.
std::vector<std::string> table_seeds(const std::string& choices) {
  return {"0" + choices + "node,piece\nn1,a.jpg\n\"n2\",\"say \"\"hi\"\",\nb\"\r\n",
          "0" + choices + "sep=;\nnode;piece\nn1;a\n",
          "0" + choices + " node | piece \n------+------\n n1   | a\n(1 row)\n",
          "0" + choices + "+---+---+\n| node | piece |\n+---+---+\n| n1 | a |\n+---+---+\n",
          "1" + choices + "node\tpiece\nn1\t\\x" + to_hex(sha256("1")) + "\n"};
}

}  // namespace

std::vector<FuzzTarget> list_targets() {
  return {{"keep_list", fuzz_keep_list, keep_list_seeds()},
          {"list_entry", fuzz_list_entry, list_entry_seeds()},
          {"table", fuzz_table, table_seeds("0")},
          {"node_rows", fuzz_node_rows, table_seeds("")},
          {"node_counts", fuzz_node_counts, {"node,count\nn1,50M\nn2,\"1,000\"\n", "n1\t7\n"}}};
}

}  // namespace piecefs
