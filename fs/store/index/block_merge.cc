#include "fs/store/index/block_merge.h"

#include <algorithm>
#include <utility>

#include "fs/store/index/block_cursor.h"
#include "fs/store/index/keys.h"
#include "fs/store/index/layers.h"

namespace piecefs {
namespace {

// Neighbours share their rows out evenly, so a large table's blocks stay about eight ninths full.
constexpr size_t kBlocksPerWindow = 8;
// Pruning takes the index's lock.
constexpr size_t kRowsPerPruning = 512;

// Unchecked, as they only guide the choice.
std::vector<std::string_view> block_ends(Database::Reader& reader) {
  std::vector<std::string_view> ends;
  for (auto row = reader.seek(key_in(Table::kBlockLabels));
       row && is_in(Table::kBlockLabels, row->key); row = reader.next()) {
    ends.push_back(row->key.substr(1));
  }
  return ends;
}

KeyRange fullest_window(std::span<const std::string_view> ends, const Changes& waiting) {
  KeyRange fullest;
  size_t most_rows = 0;
  std::string_view start;
  auto row = waiting.begin();
  const size_t windows = (ends.size() + kBlocksPerWindow - 1) / kBlocksPerWindow;
  for (size_t number = 1; number <= windows; ++number) {
    const std::string_view end = ends[number * ends.size() / windows - 1];
    size_t rows = 0;
    for (; row != waiting.end() && row->first < end; ++row) ++rows;
    if (rows > most_rows) fullest = {std::string(start), std::string(end)};
    most_rows = std::max(most_rows, rows);
    start = end;
  }
  return fullest;
}

// Has `stored` erase the blocks that start in `range`, and returns what they really cover.
KeyRange take_blocks(Database::Reader& reader, const KeyRange& range, Changes& stored) {
  BlockLabel label = find_label(reader, range.start);
  KeyRange covered{label.start};
  while (true) {
    Database::prefetch(body_of(reader, label));
    stored[label.key()].reset();
    if (label.has_rows()) stored[label.body_key()].reset();
    covered.end = label.end;
    if (covered.end >= range.end) return covered;
    label = find_label(reader, covered.end);
  }
}

// The rows of `range` as they are to be, in the form of one long page.
std::string merge_rows(Database::Reader& reader, const KeyRange& range, const Changes& waiting,
                       const RowPruner& prune) {
  std::string merged;
  std::string last_key;
  // Their strings are used again for each batch.
  std::vector<std::pair<std::string, std::string>> batch(kRowsPerPruning);
  size_t batched = 0;
  const auto keep_needed = [&] {
    const std::span rows(batch.data(), std::exchange(batched, 0));
    if (prune) prune(rows);
    for (const auto& [key, value] : rows) {
      if (!value.empty()) append_to_page(merged, last_key, {key, value});
    }
  };
  BlockCursor cursor(reader, range);
  const auto next_stored = [&] { return cursor.next(); };
  scan_layers(next_stored, {&waiting}, range, [&](const Row& row) {
    batch[batched].first = row.key;
    batch[batched].second = row.value;
    if (++batched == batch.size()) keep_needed();
    return true;
  });
  keep_needed();
  return merged;
}

void write_blocks(std::string_view merged, const KeyRange& range, Changes& stored) {
  // The contents, and the keys that start pages, add about a hundredth.
  const size_t bytes = merged.size() + merged.size() / 64;
  const size_t blocks = bytes / kLargeValueBytes + 1;
  BlockWriter writer(stored, range.start);
  writer.spread(bytes / blocks);
  PageReader rows(merged);
  while (const auto row = rows.next()) writer.add(*row);
  writer.finish(range.end);
}

}  // namespace

uint64_t count_blocks(const Database& database) {
  Database::Reader reader(database);
  return block_ends(reader).size();
}

BlockMerge plan_merge(const Database& database, const Changes& waiting, const RowPruner& prune) {
  BlockMerge merge;
  Database::Reader reader(database);
  merge.range = take_blocks(reader, fullest_window(block_ends(reader), waiting), merge.stored);
  write_blocks(merge_rows(reader, *merge.range, waiting, prune), *merge.range, merge.stored);
  return merge;
}

}  // namespace piecefs
