#include "gc/filter/fleet.h"

#include <unistd.h>

#include <algorithm>

#include "gc/lists/node_table.h"
#include "gc/lists/words.h"
#include "util/error.h"

namespace piecefs {
namespace {

// Rows come in any order, so each node's ids wait until there are enough to prefetch for.
constexpr size_t kWaitingIds = 32;
// A sample of this size tells a tenth that is missing from a ninth.
constexpr uint64_t kMostEntriesCounted = 8192;

std::vector<uint64_t> count_rows(const File& table, const FleetRequest& request, NodeNames& nodes) {
  const off_t start = lseek(table.descriptor(), 0, SEEK_CUR);
  if (start < 0) {
    fail(EINVAL, "a pipe cannot be counted first; give --counts or --count, or a file");
  }
  std::vector<uint64_t> counts;
  read_node_rows(table, request.format, request.node_column, nodes,
                 [&](size_t node, std::span<const PieceId> likely, std::span<const PieceId> spare) {
                   counts.resize(nodes.size());
                   counts[node] += likely.size() + spare.size();
                 });
  check(lseek(table.descriptor(), start, SEEK_SET), "cannot read {} again", table.name());
  return counts;
}

}  // namespace

std::vector<NodeFilter> build_fleet(const File& table, const FleetRequest& request) {
  NodeNames nodes;
  std::vector<uint64_t> counts;
  if (request.counts != nullptr) {
    counts = read_node_counts(*request.counts, nodes);
    if (counts.empty()) fail(EINVAL, "{} names no node", request.counts->name());
  } else if (!request.other_count) {
    counts = count_rows(table, request, nodes);
  }
  const uint64_t other_count =
      request.other_count.value_or(counts.empty() ? 0 : std::ranges::max(counts));

  std::vector<NodeFilter> fleet;
  std::vector<std::vector<PieceId>> waiting;
  const auto add_node = [&](uint64_t count) {
    fleet.push_back({nodes.name(fleet.size()), BloomFilter(choose_shape(count, request.sizing)), 0,
                     DistinctIds(kMostEntriesCounted)});
    waiting.emplace_back();
  };
  std::ranges::for_each(counts, add_node);
  read_node_rows(table, request.format, request.node_column, nodes,
                 [&](size_t node, std::span<const PieceId> likely, std::span<const PieceId> spare) {
                   if (node == fleet.size() && request.only_counted_nodes) {
                     fail(EINVAL, "the node {} is not in the counts, so other shards may lack it",
                          excerpt(nodes.name(node)));
                   }
                   if (node == fleet.size()) add_node(other_count);
                   fleet[node].ids += likely.size() + spare.size();
                   for (const PieceId& id : likely) fleet[node].entries.add(id);
                   waiting[node].insert(waiting[node].end(), likely.begin(), likely.end());
                   waiting[node].insert(waiting[node].end(), spare.begin(), spare.end());
                   if (waiting[node].size() < kWaitingIds) return;
                   fleet[node].filter.add(waiting[node]);
                   waiting[node].clear();
                 });
  for (size_t node = 0; node < fleet.size(); ++node) fleet[node].filter.add(waiting[node]);
  std::ranges::sort(fleet, {}, &NodeFilter::node);
  return fleet;
}

std::string format_node_counts(const std::vector<NodeFilter>& fleet) {
  std::string text = "node\tcount\n";
  for (const NodeFilter& node : fleet) text += fmt::format("{}\t{}\n", node.node, node.ids);
  return text;
}

}  // namespace piecefs
