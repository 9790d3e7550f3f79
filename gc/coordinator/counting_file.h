// A counting filter in its file. Updates may run at once: each locks the file and replaces it
// whole. A `list` is a path as open_list() takes it.
#pragma once

#include "gc/coordinator/stamp.h"
#include "gc/filter/counting_filter.h"
#include "gc/filter/filter_file.h"
#include "gc/lists/keep_list.h"

namespace piecefs {

enum class CountingUpdate { kAdd, kRemove };

struct ListSum {
  uint64_t ids = 0;
  IdSum sum = 0;
};

struct ExportedFilter {
  FilterFile file;
  uint64_t ids = 0;
};

// EEXIST if `path` is taken.
CountingFilter create_counting_file(const std::string& path, const std::string& namespace_name,
                                    uint64_t id_count, Sizing sizing);
CountingFilter read_counting_file(const std::string& path);
// The whole list takes effect, or none of it. It is read as of the filter's namespace.
CountingFilter update_counting_file(const std::string& path, CountingUpdate update,
                                    const std::string& list, ListFormat format);
// Writes an ordinary filter to `output`. EINVAL unless the ids have the sum `expected`.
ExportedFilter export_counting_file(const std::string& path, IdSum expected,
                                    const StampOptions& stamp, const std::string& output);

// What export_counting_file() should expect, if the list has all live pieces.
ListSum sum_list(const std::string& list, const ListFormat& format);

}  // namespace piecefs
