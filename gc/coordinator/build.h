// From a list of the pieces to keep to the files of its filters.
#pragma once

#include "gc/coordinator/node_files.h"
#include "gc/coordinator/stamp.h"
#include "gc/filter/list_filter.h"

namespace piecefs {

struct BuildRequest {
  std::string list;    // as open_list() takes it
  std::string output;  // a file, or for a fleet a directory
  ListFormat format;
  Sizing sizing;
  StampOptions stamp;
  std::optional<uint64_t> count;
  std::optional<Shard> shard;
  // Only for a fleet.
  std::string node_column;
  std::string counts;  // a path, if not empty
};

struct BuiltFilter {
  FilterFile file;
  ListTally tally;
};

struct BuiltFleet {
  NodeFiles files;
  uint64_t ids = 0;
  Time date;
};

BuiltFilter build_filter_file(const BuildRequest& request);
// Unless it is a shard, it also leaves counts.tsv, for the next run to size by.
BuiltFleet build_node_files(BuildRequest request);

}  // namespace piecefs
