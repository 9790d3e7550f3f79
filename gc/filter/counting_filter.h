// A Bloom filter with a 4-bit counter for each bit, so that ids can be removed again.
//
// A counter that reaches 15 stays there: it has lost count, and only a set bit is safe. Removing an
// id that was never added passes if the id is a false positive, and may clear a live id's bit. The
// IdSum finds that out, as it then differs from the sum of the true set.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "gc/filter/bloom_filter.h"
#include "util/clock.h"

namespace piecefs {

// The sum, modulo 2^64, of the first 8 bytes (big-endian) of each id's SHA-256.
using IdSum = uint64_t;
IdSum sum_of(std::span<const PieceId> ids);
// Takes a decimal integer of any size and sign, as SQL's sum() gives. EINVAL if it is none.
IdSum parse_id_sum(std::string_view text);

class CountingFilter {
 public:
  // EFBIG if its file would be over the limit.
  CountingFilter(const FilterShape& shape, std::string namespace_name, Time date);
  // EINVAL if the bytes are damaged or are not a counting filter.
  static CountingFilter decode(std::string_view bytes);
  std::string encode() const;
  static constexpr uint64_t kMaxFileBytes = uint64_t{4} << 30;

  // An id that is added twice stays until it has been removed twice.
  void add(std::span<const PieceId> ids);
  // Returns false, and changes nothing, if the filter lacks `id`.
  bool remove(const PieceId& id);
  // The ordinary filter of the ids that remain.
  BloomFilter flatten() const;

  const std::string& namespace_name() const { return namespace_name_; }
  const FilterShape& shape() const { return shape_; }
  uint64_t id_count() const { return id_count_; }
  IdSum sum() const { return sum_; }
  // The date of the last list that was added.
  Time date() const { return date_; }
  void set_date(Time date) { date_ = date; }

 private:
  unsigned counter(uint64_t position) const;
  void step(uint64_t position, int change);

  FilterShape shape_;
  std::string namespace_name_;
  Time date_;
  uint64_t id_count_ = 0;
  IdSum sum_ = 0;
  std::string counters_;  // two to a byte, the even position in the low half
};

}  // namespace piecefs
