#pragma once

#include <cstdint>

namespace piecefs {

// Filters of equal shape put every id in the same place.
struct FilterShape {
  uint8_t seed = 0;
  uint8_t hash_count = 1;
  uint64_t table_bytes = 1;

  bool operator==(const FilterShape&) const = default;
};

// Storj's sizing for `id_count` ids, with seed 0. A `cap_bytes` of 0 means no cap.
FilterShape optimal_shape(uint64_t id_count, double false_positive_rate, uint64_t cap_bytes = 0);

}  // namespace piecefs
