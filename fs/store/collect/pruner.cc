#include "fs/store/collect/pruner.h"

#include <algorithm>

namespace piecefs {
namespace {

constexpr size_t kPruneBatchRows = 1024;
constexpr size_t kPruneBatchesPerStep = 16;
constexpr uint64_t kFewestStaleNames = 1000;
// A pass starts at one stale name for this many live ones.
constexpr uint64_t kLivePerStaleName = 4;

}  // namespace

Pruner::Pruner(Catalog& catalog) : catalog_(catalog) {
  const ReadTransaction transaction(catalog_.index);
  cursor_ = catalog.index.get(key_in(Table::kPruning));
}

bool Pruner::worth_a_pass() const {
  uint64_t live = 0;
  for (const auto& [name, record] : catalog_.namespaces()) live += record.live.pieces;
  return catalog_.counters.stale_names >= std::max(kFewestStaleNames, live / kLivePerStaleName);
}

void Pruner::begin_pass_if_due() {
  const WriteTransaction transaction(catalog_.index);
  if (cursor_ || !worth_a_pass()) return;
  catalog_.counters.stale_names = 0;
  catalog_.save_counters();
  cursor_ = key_in(Table::kNames);
  save_cursor();
}

void Pruner::save_cursor() {
  if (cursor_) {
    catalog_.index.put(key_in(Table::kPruning), *cursor_);
  } else {
    catalog_.index.erase(key_in(Table::kPruning));
  }
}

bool Pruner::step() {
  begin_pass_if_due();
  if (!cursor_) return false;
  for (size_t batch = 0; cursor_ && batch < kPruneBatchesPerStep; ++batch) {
    cursor_ = prune_batch(key_in(Table::kNames), *cursor_).next_key;
  }
  const WriteTransaction transaction(catalog_.index);
  save_cursor();
  return cursor_.has_value();
}

Pruner::Batch Pruner::prune_batch(const std::string& prefix, const std::string& start) {
  catalog_.index.warm(start, kPruneBatchRows);
  const WriteTransaction transaction(catalog_.index);
  Batch batch;
  std::vector<std::pair<PieceName, Versions>> changed;
  size_t rows = 0;
  catalog_.index.scan(prefix, start, [&](const Row& row) IN_TRANSACTION {
    if (++rows == kPruneBatchRows) {
      batch.next_key = row.key;
      return false;
    }
    Versions versions = decode_versions(row.value);
    const bool dropped = catalog_.drop_stale(versions);
    batch.kept_any |= !versions.empty();
    if (dropped) changed.emplace_back(name_in_key(row.key), std::move(versions));
    return true;
  });
  for (const auto& [name, versions] : changed) catalog_.save(name, versions);
  return batch;
}

void Pruner::forget_hidden_directories() {
  ReadTransaction reading(catalog_.index);
  auto hidden = catalog_.directories.hidden();
  reading.end();
  // A directory is younger than its parent, so this takes children first.
  std::ranges::sort(hidden, std::greater());
  for (const DirectoryId id : hidden) {
    const std::string prefix = directory_prefix(id);
    Batch batch{prefix};
    while (batch.next_key && !batch.kept_any) batch = prune_batch(prefix, *batch.next_key);
    if (!batch.kept_any) forget_if_unused(id);
  }
}

void Pruner::forget_if_unused(DirectoryId id) {
  const WriteTransaction transaction(catalog_.index);
  Directory* directory = catalog_.directories.find(id);
  if (directory == nullptr || !directory->hidden || !directory->children.empty()) return;
  bool has_names = false;
  catalog_.index.scan(directory_prefix(id), {}, [&](const Row&) {
    has_names = true;
    return false;
  });
  if (!has_names) catalog_.directories.forget(*directory);
}

}  // namespace piecefs
