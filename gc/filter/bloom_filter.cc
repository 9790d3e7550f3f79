#include "gc/filter/bloom_filter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "gc/filter/probes.h"
#include "util/error.h"

namespace piecefs {
namespace {

constexpr char kVersion = 1;
constexpr size_t kHeaderBytes = 3;
constexpr double kUnlikelyChance = 1e-12;

}  // namespace

BloomFilter::BloomFilter(const FilterShape& shape)
    : owned_{kVersion, static_cast<char>(shape.seed), static_cast<char>(shape.hash_count)} {
  owned_.resize(kHeaderBytes + shape.table_bytes);
}

BloomFilter BloomFilter::decode(std::string_view encoded) {
  BloomFilter filter = borrow(encoded);
  filter.own();
  return filter;
}

BloomFilter BloomFilter::borrow(std::string_view encoded) {
  if (encoded.size() <= kHeaderBytes) fail(EINVAL, "the bit table is missing or empty");
  if (encoded[0] != kVersion) {
    fail(EINVAL, "the bit table has the unknown version {}", static_cast<uint8_t>(encoded[0]));
  }
  if (encoded[2] == 0) fail(EINVAL, "the bit table's hash count is 0");
  BloomFilter filter;
  filter.borrowed_ = encoded;
  return filter;
}

void BloomFilter::own() {
  if (borrowed_.empty()) return;
  owned_ = borrowed_;
  borrowed_ = {};
}

FilterShape BloomFilter::shape() const {
  return {static_cast<uint8_t>(encoded()[1]), static_cast<uint8_t>(encoded()[2]),
          encoded().size() - kHeaderBytes};
}

std::span<uint8_t> BloomFilter::table() {
  own();
  return {reinterpret_cast<uint8_t*>(&owned_[kHeaderBytes]), owned_.size() - kHeaderBytes};
}

void BloomFilter::add_all_of(const BloomFilter& other) {
  if (other.shape() != shape()) fail(EINVAL, "filters of different shapes cannot be merged");
  own();
  std::ranges::transform(owned_, other.encoded(), owned_.begin(), std::bit_or());
}

void BloomFilter::add(std::span<const PieceId> ids) {
  uint8_t* table = this->table().data();
  Probes(shape()).for_each(
      ids, [table](uint64_t position) { __builtin_prefetch(&table[position / 8], 1); },
      [table](size_t, uint64_t position) { table[position / 8] |= 1 << position % 8; });
}

void BloomFilter::probe(std::span<const PieceId> ids, std::span<uint8_t> found) const {
  const auto* table = reinterpret_cast<const uint8_t*>(&encoded()[kHeaderBytes]);
  std::fill_n(found.begin(), ids.size(), 1);
  Probes(shape()).for_each(
      ids, [table](uint64_t position) { __builtin_prefetch(&table[position / 8]); },
      [table, found](size_t i, uint64_t position) {
        found[i] &= table[position / 8] >> position % 8;
      });
}

bool BloomFilter::contains(const PieceId& id) const {
  uint8_t found = 0;
  probe({&id, 1}, {&found, 1});
  return found != 0;
}

double BloomFilter::fill() const {
  const std::string_view table = encoded().substr(kHeaderBytes);
  uint64_t set_bits = 0;
  size_t at = 0;
  for (; at + 8 <= table.size(); at += 8) set_bits += std::popcount(load<uint64_t>(&table[at]));
  for (; at < table.size(); ++at) set_bits += std::popcount(static_cast<uint8_t>(table[at]));
  return static_cast<double>(set_bits) / static_cast<double>(table.size() * 8);
}

double BloomFilter::false_positive_rate() const {
  // After one round for each byte of the id, the rounds repeat.
  return std::pow(fill(), std::min<size_t>(shape().hash_count, sizeof(PieceId)));
}

uint64_t BloomFilter::fewest_ids() const {
  constexpr double kSafeDeviations = 5;
  const double bits = 8 * static_cast<double>(shape().table_bytes);
  const double probes_per_bit = -std::log1p(-std::min(fill(), 1 - 1 / bits));
  const double deviation = std::sqrt(bits * (std::expm1(probes_per_bit) - probes_per_bit));
  const double probes = bits * probes_per_bit - kSafeDeviations * deviation;
  return std::llround(std::max(0.0, probes / shape().hash_count));
}

bool BloomFilter::has_unlikely_gap() const {
  const std::string_view table = encoded().substr(kHeaderBytes);
  size_t gap_bytes = 0;
  size_t zeros = 0;
  for (const char byte : table) {
    zeros = byte == 0 ? zeros + 1 : 0;
    gap_bytes = std::max(gap_bytes, zeros);
  }
  const auto table_bytes = static_cast<double>(table.size());
  const double set_bits = fill() * 8 * table_bytes;
  const double chance_in_one_place =
      std::pow(1 - static_cast<double>(gap_bytes) / table_bytes, set_bits);
  return table_bytes * chance_in_one_place < kUnlikelyChance;
}

}  // namespace piecefs
