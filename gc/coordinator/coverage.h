// Finds the entries of a list that a filter would not keep.
#pragma once

#include "gc/filter/filter_file.h"
#include "gc/lists/keep_list.h"

namespace piecefs {

struct Coverage {
  uint64_t entries = 0;
  uint64_t missing = 0;
};

// Both are given by their paths. A `format` without a namespace takes the filter's. `on_missing` is
// called as a ListConsumer is.
Coverage check_coverage(const std::string& filter, const std::string& list, ListFormat format,
                        const std::function<void(const ListEntry&)>& on_missing);

}  // namespace piecefs
