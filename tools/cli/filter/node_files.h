// A directory with one NODE.filter for each node of a fleet.
#pragma once

#include <string>
#include <vector>

#include "gc/filter/filter_file.h"
#include "tools/cli/filter/report.h"
#include "util/file.h"

namespace piecefs {

constexpr std::string_view kFilterSuffix = ".filter";

// Makes the directory if it is missing.
File open_node_directory(const std::string& path);

// Writes each file under its node's name. A whole filter that keeps nothing is left out, and named
// in the report, unless `allow_empty`.
Report write_node_files(const File& directory, const std::vector<FilterFile>& files,
                        bool allow_empty);

}  // namespace piecefs
