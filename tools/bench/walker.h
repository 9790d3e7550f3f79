// The baseline: a collector that walks one file for each piece, with the calls that Storj's makes.
// `top` has blobs/ and trash/. Each returns how many pieces or bytes it dealt with.
#pragma once

#include <string>

#include "gc/filter/bloom_filter.h"

namespace piecefs {

uint64_t walk_sweep(const std::string& top, const BloomFilter& filter);
uint64_t walk_restore(const std::string& top);
uint64_t walk_empty_trash(const std::string& top);
uint64_t walk_used_bytes(const std::string& top);

}  // namespace piecefs
