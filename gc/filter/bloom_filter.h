// Storj's Bloom filter. It never denies an id that was added.
#pragma once

#include <span>
#include <string_view>

#include "gc/filter/filter_shape.h"
#include "gc/piece_id.h"
#include "util/paged_string.h"

namespace piecefs {

class BloomFilter {
 public:
  explicit BloomFilter(const FilterShape& shape = {});
  // Reads Storj's encoding: version, seed, hash count, table. EINVAL if it is malformed.
  static BloomFilter decode(std::string_view encoded);
  // As decode(), without a copy: `encoded` must stay as it is until the filter is changed or gone.
  static BloomFilter borrow(std::string_view encoded);

  std::string_view encoded() const { return borrowed_.empty() ? owned_ : borrowed_; }
  FilterShape shape() const;
  // Position p of Probes is bit p % 8 of byte p / 8.
  std::span<uint8_t> table();

  // Whole batches are several times faster than single ids.
  void add(std::span<const PieceId> ids);
  // `other` must have the same shape.
  void add_all_of(const BloomFilter& other);
  // Sets `found[i]` to 1 if the filter contains `ids[i]`, and to 0 if not.
  void probe(std::span<const PieceId> ids, std::span<uint8_t> found) const;
  bool contains(const PieceId& id) const;

  // The share of bits that are set.
  double fill() const;
  // The chance that it contains an id that was never added, estimated from the fill.
  double false_positive_rate() const;
  // Judging by the fill, it is all but sure to hold at least so many different ids.
  uint64_t fewest_ids() const;
  // Whether the table has a run of zeros that random ids would not leave at this fill.
  bool has_unlikely_gap() const;

 private:
  void own();

  PagedString owned_;
  std::string_view borrowed_;  // used instead, unless it is empty
};

}  // namespace piecefs
