// A filter as a file: Storj's RetainRequest message, with fields of ours that Storj ignores.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gc/filter/bloom_filter.h"
#include "gc/support/clock.h"
#include "gc/support/text.h"

namespace piecefs {

constexpr uint64_t kMaxFilterFileBytes = kGiB;

// One of `count` filters that each hold part of a list. Numbers start at 1.
struct Shard {
  uint64_t number = 0;
  uint64_t count = 0;
};

// A shard would trash the pieces of the other shards, so only who asks for one gets it.
enum Accepting { kWholeFilters, kShardsToo };

struct FilterFile {
  BloomFilter filter;
  Time date;                       // no piece uploaded after this can be in the filter
  std::string namespace_name;      // empty if neither the file nor its name says
  std::optional<Duration> margin;  // replaces the mount's
  std::string node;                // whose it is, if it was built for a fleet
  std::optional<Shard> shard;
};

// Reads our files and Storj's, whose namespace comes from `file_name`. EINVAL names the defect.
FilterFile decode_filter_file(std::string_view bytes, std::string_view file_name,
                              Accepting accepting = kWholeFilters);

// EFBIG if the result would be over the limit.
std::string encode_filter_file(const FilterFile& file);

// Decodes the file at `path`. Errors name the path.
FilterFile read_filter_file(const std::string& path, Accepting accepting = kWholeFilters);

}  // namespace piecefs
