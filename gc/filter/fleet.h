// Builds one filter for each node of a fleet from a table of (node, piece) rows. Memory goes by
// the filters, however many rows there are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gc/filter/bloom_filter.h"
#include "gc/filter/entry_count.h"
#include "gc/lists/keep_list.h"

namespace piecefs {

struct FleetRequest {
  ListFormat format;
  std::string node_column;
  Sizing sizing;
  // A table of (node, count). With neither this nor `other_count`, the rows are read twice.
  const File* counts = nullptr;
  // For a node that `counts` lacks. The default is the largest count.
  std::optional<uint64_t> other_count;
  // Shards must all have the same nodes, or a merge would find some missing.
  bool only_counted_nodes = false;
};

struct NodeFilter {
  std::string node;
  BloomFilter filter;
  uint64_t ids = 0;
  DistinctIds entries;
};

// A node that has a count and no rows gets an empty filter.
std::vector<NodeFilter> build_fleet(const File& table, const FleetRequest& request);

// A table that serves as the next run's counts.
std::string format_node_counts(const std::vector<NodeFilter>& fleet);

}  // namespace piecefs
