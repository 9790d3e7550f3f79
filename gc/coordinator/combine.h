// Combines the files that several builds wrote, as merge_filter_files() allows.
#pragma once

#include "gc/coordinator/node_files.h"
#include "gc/coordinator/stamp.h"

namespace piecefs {

struct CombineRequest {
  std::vector<std::string> inputs;
  std::string output;
  StampOptions stamp;  // only `allow_empty` counts
};

FilterFile combine_files(const CombineRequest& request);
// For directories of NODE.filter. Nothing is written until every node's shards have proved
// complete.
NodeFiles combine_directories(const CombineRequest& request);

}  // namespace piecefs
