// Builds a filter from a keep-list.
#pragma once

#include <optional>

#include "gc/filter/bloom_filter.h"
#include "gc/filter/spare_readings.h"
#include "gc/lists/keep_list.h"

namespace piecefs {

struct ListTally {
  uint64_t entries = 0;
  uint64_t ambiguous_entries = 0;
  uint64_t ids = 0;  // every reading of every line
};

struct ListFilter {
  BloomFilter filter;
  ListTally tally;
  EntryCount distinct_entries;
  SpareReadings spares;
};

// Sizes the filter for `id_count` ids, or else for the list. Only in that case, and only from a
// pipe, are the ids held in memory.
ListFilter build_filter(const File& list, const ListFormat& format, const Sizing& sizing,
                        std::optional<uint64_t> id_count);

}  // namespace piecefs
