#include "gc/filter/filter_shape.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

// So that a trial with a few pieces has no false positives.
constexpr uint64_t kMinTableBytes = 4 * kKiB;
// Leaves room in a filter file for the other fields.
constexpr uint64_t kMaxTableBytes = kGiB - 4 * kKiB;

constexpr double kExactRate = 1e-9;
constexpr uint64_t kCheapTableBytes = 32'000'000 - UINT8_MAX;  // the seed is added
// Storj's sizing gives a little more than it is asked for.
constexpr double kWorstDefaultRate = 0.097;

uint8_t best_hash_count(uint64_t id_count, uint64_t table_bytes) {
  const double bits_per_id =
      static_cast<double>(table_bytes) * 8 / static_cast<double>(std::max<uint64_t>(id_count, 1));
  return static_cast<uint8_t>(std::clamp(std::round(bits_per_id * std::numbers::ln2), 1.0, 32.0));
}

FilterShape default_shape(uint64_t id_count) {
  const uint64_t exact_bytes = optimal_shape(id_count, kExactRate, kCheapTableBytes).table_bytes;
  const uint64_t least_bytes = optimal_shape(id_count, kWorstDefaultRate).table_bytes;
  const uint64_t bytes = std::max(exact_bytes, least_bytes);
  return {.hash_count = best_hash_count(id_count, std::max(bytes, kMinTableBytes)),
          .table_bytes = bytes};
}

}  // namespace

FilterShape optimal_shape(uint64_t id_count, double false_positive_rate, uint64_t cap_bytes) {
  const double bits_per_id = -1.44 * std::log2(false_positive_rate);
  const double hash_count = std::clamp(std::ceil(bits_per_id * std::numbers::ln2), 1.0, 32.0);
  auto bytes = static_cast<uint64_t>(std::ceil(static_cast<double>(id_count) * bits_per_id / 8));
  if (cap_bytes != 0) bytes = std::min(bytes, cap_bytes);
  return {.hash_count = static_cast<uint8_t>(hash_count),
          .table_bytes = std::max<uint64_t>(bytes, 1)};
}

FilterShape choose_shape(uint64_t id_count, const Sizing& sizing) {
  FilterShape shape = sizing.false_positive_rate
                          ? optimal_shape(id_count, *sizing.false_positive_rate)
                          : default_shape(id_count);
  // Two seeds often read some of the same bytes of an id. In tables of one length those would fall
  // on the same bits, and the same garbage would pass again, so the seed also varies the length.
  const uint64_t wanted_bytes = std::max(shape.table_bytes, kMinTableBytes) + sizing.seed;
  shape.seed = sizing.seed;
  shape.table_bytes = sizing.table_bytes.value_or(wanted_bytes);
  if (sizing.cap_bytes && shape.table_bytes > *sizing.cap_bytes) {
    shape.table_bytes = *sizing.cap_bytes - sizing.seed % (*sizing.cap_bytes / 100 + 1);
  }
  if (shape.table_bytes != wanted_bytes) {
    shape.hash_count = best_hash_count(id_count, shape.table_bytes);
  }
  if (shape.table_bytes > kMaxTableBytes) {
    fail(EFBIG, "a table of {} is over the limit of 1 GiB; allow more false positives",
         format_size(shape.table_bytes));
  }
  return shape;
}

double expected_false_positive_rate(const FilterShape& shape, uint64_t id_count) {
  const double probes_per_bit = static_cast<double>(id_count) * shape.hash_count /
                                (static_cast<double>(shape.table_bytes) * 8);
  return std::pow(-std::expm1(-probes_per_bit), shape.hash_count);
}

}  // namespace piecefs
