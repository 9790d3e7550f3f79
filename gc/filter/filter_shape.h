#pragma once

#include <cstdint>
#include <optional>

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

// What someone asks of a filter's size.
struct Sizing {
  // Storj's, for where there are many filters or each is several times its size.
  static constexpr double kThriftyRate = 0.1;

  // Without one, the table is as exact as 32 MB allows, and lets at most a tenth through.
  std::optional<double> false_positive_rate;
  std::optional<uint64_t> table_bytes;  // replaces the rate
  std::optional<uint64_t> cap_bytes;
  uint8_t seed = 0;
};

// The shape that we build for `id_count` ids. Equal arguments give equal shapes on any machine.
// EFBIG if no filter file could hold it.
FilterShape choose_shape(uint64_t id_count, const Sizing& sizing);

// The false-positive rate to expect once `id_count` different ids are in a filter.
double expected_false_positive_rate(const FilterShape& shape, uint64_t id_count);

}  // namespace piecefs
