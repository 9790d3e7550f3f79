#include "fs/store/index/block_merge.h"

#include <algorithm>
#include <utility>

#include "fs/store/index/keys.h"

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

KeyRange fullest_window(std::span<const std::string_view> ends, const PackedRows& waiting) {
  KeyRange fullest;
  uint64_t most_bytes = 0;
  KeyRange window;
  const size_t windows = (ends.size() + kBlocksPerWindow - 1) / kBlocksPerWindow;
  for (size_t number = 1; number <= windows; ++number) {
    window.start = std::exchange(window.end, ends[number * ends.size() / windows - 1]);
    const uint64_t bytes = waiting.bytes_in(window);
    if (bytes > most_bytes) fullest = window;
    most_bytes = std::max(most_bytes, bytes);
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
std::string merge_rows(Database::Reader& reader, const KeyRange& range, const WaitingRows& waiting,
                       const RowPruner& prune) {
  std::string merged;
  merged.reserve(kBlocksPerWindow * kLargeValueBytes + waiting.rows().bytes_in(range));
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
  CommittedCursor cursor(reader, waiting, range);
  while (const auto row = cursor.next()) {
    batch[batched].first = row->key;
    batch[batched].second = row->value;
    if (++batched == batch.size()) keep_needed();
  }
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

BlockMerge plan_merge(const Database& database, const WaitingRows& waiting,
                      const RowPruner& prune) {
  BlockMerge merge;
  Database::Reader reader(database);
  merge.range =
      take_blocks(reader, fullest_window(block_ends(reader), waiting.rows()), merge.stored);
  write_blocks(merge_rows(reader, *merge.range, waiting, prune), *merge.range, merge.stored);
  return merge;
}

}  // namespace piecefs
