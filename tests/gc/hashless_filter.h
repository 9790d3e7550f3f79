#pragma once

#include <protozero/pbf_writer.hpp>

#include "gc/filter/bloom_filter.h"
#include "util/hash.h"

namespace piecefs {

// As a Storj node saves it: a date and a table, here of `ids` random ids.
inline std::string hashless_filter(uint64_t table_bytes, int ids, uint8_t seed = 0) {
  BloomFilter filter({seed, 4, table_bytes});
  for (int id = 0; id < ids; ++id) filter.add({{sha256(std::to_string(id))}});
  std::string bytes = "\x0a\x02\x08\x01";
  protozero::pbf_writer(bytes).add_bytes(2, filter.encoded().data(), filter.encoded().size());
  return bytes;
}

}  // namespace piecefs
