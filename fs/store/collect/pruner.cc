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

Pruner::Pruner(Catalog& catalog)
    : catalog_(catalog),
      cursor_(catalog.index.read([&] { return catalog.index.get(key_in(Table::kPruning)); })) {}

bool Pruner::worth_a_pass() const {
  uint64_t live = 0;
  for (const auto& [name, record] : catalog_.namespaces()) live += record.live.pieces;
  return catalog_.counters.stale_names >= std::max(kFewestStaleNames, live / kLivePerStaleName);
}

bool Pruner::step() {
  const std::string names = key_in(Table::kNames);
  catalog_.index.change([&] {
    if (cursor_ || !worth_a_pass()) return;
    catalog_.counters.stale_names = 0;
    catalog_.save_counters();
    catalog_.index.put(key_in(Table::kPruning), cursor_.emplace(names));
  });
  if (!cursor_) return false;
  for (size_t batch = 0; cursor_ && batch < kPruneBatchesPerStep; ++batch) {
    cursor_ = prune_batch(names, *cursor_).next_key;
  }
  catalog_.index.change([&] {
    if (!cursor_) return catalog_.index.erase(key_in(Table::kPruning));
    catalog_.index.put(key_in(Table::kPruning), *cursor_);
  });
  return cursor_.has_value();
}

Pruner::Batch Pruner::prune_batch(const std::string& prefix, const std::string& start) {
  catalog_.index.warm(start, kPruneBatchRows);
  return catalog_.index.change([&] {
    Batch batch;
    std::vector<std::pair<PieceName, Versions>> changed;
    size_t rows = 0;
    catalog_.index.scan(prefix, start, [&](const Row& row) {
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
  });
}

void Pruner::forget_hidden_directories() {
  auto hidden = catalog_.index.read([&] { return catalog_.directories.hidden(); });
  // A directory is younger than its parent, so this takes children first.
  std::ranges::sort(hidden, std::greater());
  for (const DirectoryId id : hidden) {
    const std::string prefix = directory_prefix(id);
    Batch batch{prefix};
    while (batch.next_key && !batch.kept_any) batch = prune_batch(prefix, *batch.next_key);
    if (!batch.kept_any) catalog_.index.change([&] { forget_if_unused(id); });
  }
}

void Pruner::forget_if_unused(DirectoryId id) {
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
