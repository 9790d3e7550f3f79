// Where an id falls in a filter's table: Storj's scheme, bit for bit.
#pragma once

#include <algorithm>
#include <span>

#include "gc/filter/filter_shape.h"
#include "gc/piece_id.h"
#include "util/bytes.h"

namespace piecefs {

class Probes {
 public:
  explicit Probes(const FilterShape& shape)
      : shape_(shape), reciprocal_(UINT64_MAX / std::max<uint64_t>(shape.table_bytes, 1)) {}

  // The byte of an id at which a round begins to read.
  static unsigned round_offset(const FilterShape& shape, unsigned round) {
    constexpr std::array<unsigned, 4> kSteps{9, 13, 19, 23};
    return (shape.seed + round * kSteps[shape.seed / kRingBytes % kSteps.size()]) % kRingBytes;
  }

  // Calls `visit(i, position)` with each position of each `ids[i]`, where a position is a byte's
  // number times 8 plus a bit's. Tables are far larger than the cache, so `prefetch(position)`
  // comes a batch ahead.
  template <typename Prefetch, typename Visit>
  void for_each(std::span<const PieceId> ids, Prefetch prefetch, Visit visit) const {
    std::array<uint64_t, kBatchIds> positions;
    for (size_t start = 0; start < ids.size(); start += kBatchIds) {
      const size_t count = std::min(kBatchIds, ids.size() - start);
      for (unsigned round = 0; round < shape_.hash_count; ++round) {
        const unsigned offset = round_offset(shape_, round);
        for (size_t i = 0; i < count; ++i) {
          positions[i] = position(ids[start + i], offset);
          prefetch(positions[i]);
        }
        for (size_t i = 0; i < count; ++i) visit(start + i, positions[i]);
      }
    }
  }

 private:
  static constexpr unsigned kRingBytes = sizeof(PieceId);
  static constexpr size_t kBatchIds = 256;

  uint64_t position(const PieceId& id, unsigned offset) const {
    return modulo_table(ring_word(id, offset)) * 8 + id[(offset + 8) % kRingBytes] % 8;
  }

  // Without a division, which would take most of a probe's time. The quotient is at most 1 short.
  uint64_t modulo_table(uint64_t word) const {
    const auto quotient = static_cast<uint64_t>(static_cast<__uint128_t>(word) * reciprocal_ >> 64);
    const uint64_t rest = word - quotient * shape_.table_bytes;
    return std::min(rest, rest - shape_.table_bytes);
  }

  static uint64_t ring_word(const PieceId& id, unsigned offset) {
    constexpr unsigned kLastWord = kRingBytes - 8;
    if (offset <= kLastWord) return load<uint64_t>(&id[offset]);
    const unsigned wrapped_bits = (offset - kLastWord) * 8;
    return load<uint64_t>(&id[kLastWord]) >> wrapped_bits | load<uint64_t>(id.data())
                                                                << (64 - wrapped_bits);
  }

  FilterShape shape_;
  uint64_t reciprocal_;
};

}  // namespace piecefs
