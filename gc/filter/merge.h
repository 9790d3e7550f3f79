#pragma once

#include <string>
#include <vector>

#include "gc/filter/filter_file.h"

namespace piecefs {

// The filter that keeps whatever any of the files keeps, dated as the earliest. They must agree in
// all else, and shards must be a complete set. EINVAL names the file and the difference.
FilterFile merge_filter_files(const std::vector<std::string>& paths);

}  // namespace piecefs
