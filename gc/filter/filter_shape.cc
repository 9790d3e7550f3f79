#include "gc/filter/filter_shape.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace piecefs {

FilterShape optimal_shape(uint64_t id_count, double false_positive_rate, uint64_t cap_bytes) {
  const double bits_per_id = -1.44 * std::log2(false_positive_rate);
  const double hash_count = std::clamp(std::ceil(bits_per_id * std::numbers::ln2), 1.0, 32.0);
  auto bytes = static_cast<uint64_t>(std::ceil(static_cast<double>(id_count) * bits_per_id / 8));
  if (cap_bytes != 0) bytes = std::min(bytes, cap_bytes);
  return {.hash_count = static_cast<uint8_t>(hash_count),
          .table_bytes = std::max<uint64_t>(bytes, 1)};
}

}  // namespace piecefs
