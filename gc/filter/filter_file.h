// A filter as a file: Storj's RetainRequest message, with fields of ours that Storj ignores.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gc/filter/bloom_filter.h"
#include "gc/filter/quota.h"
#include "gc/filter/spare_readings.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/memory_lease.h"
#include "util/text.h"

namespace piecefs {

constexpr uint64_t kMaxFilterFileBytes = kGiB;
// The table starts within this many bytes, so they tell a filter from nearly anything else.
constexpr size_t kFilterHeadBytes = 4 * kKiB;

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
  std::optional<EntryCount> entries;  // of its list, without repeats; Storj's do not say
  Quota allowed_missing;              // of those, that may name no piece
  SpareReadings spares;
  bool came_with_hash = false;  // without one, a wrong byte of the table goes unnoticed
};

// A whole filter that is decoded where its bytes lie, so that it takes their memory only once.
struct LoadedFilter {
  // Throws as decode_filter_file() does.
  LoadedFilter(std::shared_ptr<const LeasedBytes> file_bytes, std::string file_name);

  std::shared_ptr<const LeasedBytes> bytes;
  std::string name;
  FilterFile file;  // borrows its table from `bytes`
};

// Reads our files and Storj's, whose namespace comes from `file_name`. EINVAL names the defect.
FilterFile decode_filter_file(std::string_view bytes, std::string_view file_name,
                              Accepting accepting = kWholeFilters);

// Takes a file's first kFilterHeadBytes, and returns the most bytes that the whole can have.
// EINVAL names the defect if no filter starts so.
uint64_t check_filter_head(std::string_view head);
// Refuses a file that has grown beyond the limit, or beyond what its head allows.
void check_filter_size(uint64_t bytes, uint64_t most_bytes = kMaxFilterFileBytes);

// EFBIG if the result would be over the limit.
std::string encode_filter_file(const FilterFile& file);

// Reads to the end, unless those checks fail first or there is no memory to decode it too.
std::string read_filter_bytes(const File& file);
// Decodes the file at `path`. Errors name the path.
FilterFile read_filter_file(const std::string& path, Accepting accepting = kWholeFilters);

}  // namespace piecefs
