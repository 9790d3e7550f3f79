#include "gc/filter/merge.h"

#include <algorithm>
#include <map>

#include "util/error.h"

namespace piecefs {
namespace {

// What files must share to be merged, as a message would say it.
std::vector<std::string> parameters_of(const FilterFile& file) {
  const FilterShape shape = file.filter.shape();
  return {fmt::format("is for the namespace '{}'", file.namespace_name),
          file.node.empty() ? "is for no node" : fmt::format("is for the node '{}'", file.node),
          file.shard ? fmt::format("is one of {} shards", file.shard->count) : "is a whole filter",
          fmt::format("has the seed {}", shape.seed),
          fmt::format("has a table of {} bytes", shape.table_bytes),
          fmt::format("has {} hashes", shape.hash_count),
          fmt::format("allows {} missing", file.allowed_missing.text()),
          file.margin ? fmt::format("has a margin of {}s",
                                    std::chrono::duration<double>(*file.margin).count())
                      : "has no margin"};
}

}  // namespace

FilterFile merge_filter_files(const std::vector<std::string>& paths) {
  std::optional<FilterFile> merged;
  std::map<uint64_t, std::string> shard_paths;
  for (const std::string& path : paths) {
    FilterFile file = read_filter_file(path, kShardsToo);
    if (file.namespace_name.empty()) fail(EINVAL, "{} does not say its namespace", path);
    const std::vector<std::string> own = parameters_of(file);
    const std::vector<std::string> first = parameters_of(merged ? *merged : file);
    if (const auto [ours, theirs] = std::ranges::mismatch(own, first); ours != own.end()) {
      fail(EINVAL, "cannot merge: {} {}, but {} {}", path, *ours, paths.front(), *theirs);
    }
    if (file.shard && !shard_paths.emplace(file.shard->number, path).second) {
      fail(EINVAL, "{} and {} are both shard {}", shard_paths[file.shard->number], path,
           file.shard->number);
    }
    if (merged) {
      merged->filter.add_all_of(file.filter);
      merged->spares.add_all_of(file.spares);
      merged->date = std::min(merged->date, file.date);
      if (merged->entries && file.entries) *merged->entries += *file.entries;
      if (!merged->entries) merged->entries = file.entries;
    } else {
      merged = std::move(file);
    }
  }
  for (uint64_t number = 1; merged.value().shard && number <= merged->shard->count; ++number) {
    if (!shard_paths.contains(number)) {
      fail(EINVAL, "shard {} of {} is missing beside {}; its pieces would be trashed", number,
           merged->shard->count, paths.front());
    }
  }
  merged->shard.reset();
  return std::move(*merged);
}

}  // namespace piecefs
