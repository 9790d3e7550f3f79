// A directory with one NODE.filter for each node of a fleet.
#pragma once

#include <string>
#include <vector>

#include "gc/filter/filter_file.h"
#include "util/file.h"

namespace piecefs {

constexpr std::string_view kFilterSuffix = ".filter";

struct NodeFiles {
  uint64_t written = 0;
  uint64_t bytes = 0;
  double worst_false_positive_rate = 0;
  std::vector<std::string> left_out;  // nodes
};

// Makes the directory if it is missing.
File open_node_directory(const std::string& path);

// Writes each file under its node's name. A whole filter that keeps nothing is left out, unless
// `allow_empty`.
NodeFiles write_node_files(const File& directory, const std::vector<FilterFile>& files,
                           bool allow_empty);

}  // namespace piecefs
