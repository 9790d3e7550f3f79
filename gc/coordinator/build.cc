#include "gc/coordinator/build.h"

#include "gc/coordinator/files.h"
#include "gc/filter/fleet.h"

namespace piecefs {
namespace {

FilterFile stamped_file(const BuildRequest& request, BloomFilter filter, const EntryCount& entries,
                        Time date, const std::string& node = "") {
  return {.filter = std::move(filter),
          .date = date,
          .namespace_name = request.format.namespace_name,
          .margin = request.stamp.margin,
          .node = node,
          .shard = request.shard,
          .entries = entries,
          .allowed_missing = request.stamp.allowed_missing.value_or(Quota())};
}

}  // namespace

BuiltFilter build_filter_file(const BuildRequest& request) {
  const File list = open_list(request.list);
  const Time date = request.stamp.as_of.value_or(list_date(list));
  const Output output(request.output);
  output.check_is_not(list);
  auto [filter, tally, entries, spares] =
      build_filter(list, request.format, request.sizing, request.count);
  request.stamp.check_not_empty(tally.entries > 0 || request.shard, list.name());
  BuiltFilter built{stamped_file(request, std::move(filter), entries, date), tally};
  built.file.spares = std::move(spares);
  output.write(encode_filter_file(built.file));
  return built;
}

BuiltFleet build_node_files(BuildRequest request) {
  if (!request.sizing.false_positive_rate)
    request.sizing.false_positive_rate = Sizing::kThriftyRate;
  // Nodes lose pieces, and their coordinator learns of that late.
  if (!request.stamp.allowed_missing) request.stamp.allowed_missing = Quota::percent(10);
  const File table = open_list(request.list);
  BuiltFleet built{.date = request.stamp.as_of.value_or(list_date(table))};
  const File counts = request.counts.empty() ? File() : File::open(request.counts, O_RDONLY);
  const File directory = open_node_directory(request.output);
  std::vector<NodeFilter> fleet =
      build_fleet(table, {.format = request.format,
                          .node_column = request.node_column,
                          .sizing = request.sizing,
                          .counts = counts ? &counts : nullptr,
                          .other_count = request.count,
                          .only_counted_nodes = request.shard.has_value()});
  std::vector<FilterFile> files;
  for (NodeFilter& node : fleet) {
    built.ids += node.ids;
    files.push_back(
        stamped_file(request, std::move(node.filter), node.entries.count(), built.date, node.node));
  }
  request.stamp.check_not_empty(built.ids > 0 || request.shard, table.name());
  built.files = write_node_files(directory, files, request.stamp.allow_empty);
  if (!request.shard) replace_file(directory, "counts.tsv", format_node_counts(fleet));
  return built;
}

}  // namespace piecefs
