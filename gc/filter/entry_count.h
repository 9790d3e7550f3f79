// How many different ids there are, in bounded memory.
//
// Level N is the ids whose fingerprints start with N zero bits, so level 0 is all of them. Where
// there are too many to count, both a filter's builder and its sweep count the same level. Its
// entries must then name pieces one for one, as all of them must.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "gc/piece_id.h"

namespace piecefs {

struct EntryCount {
  static constexpr unsigned kLevels = 20;

  // For ids that are known only by their number.
  static EntryCount at_least(uint64_t ids);

  // An estimate, unless the first level is 0.
  uint64_t total() const { return by_level[first_level] << first_level; }
  // For other ids than these.
  EntryCount& operator+=(const EntryCount& other);

  unsigned first_level = 0;  // those before it were not counted
  std::array<uint64_t, kLevels> by_level{};
  bool is_lower_bound = false;
};

// Not thread-safe. It takes up to 16 bytes for each id of its limit.
class DistinctIds {
 public:
  // About as many as the default table keeps apart from all others.
  static constexpr uint64_t kUsualLimit = 6'000'000;

  // The level from which ids should be counted, to be compared with `entries`.
  static unsigned level_to_compare(const EntryCount& entries);

  // Once there are more than `limit`, which is at least 4,096, it keeps only a sample.
  explicit DistinctIds(uint64_t limit = kUsualLimit, unsigned first_level = 0)
      : limit_(limit), level_(first_level) {}

  static uint64_t fingerprint(const PieceId& id);
  void add(const PieceId& id) { add_fingerprint(fingerprint(id)); }
  void add_fingerprint(uint64_t fingerprint);
  void add_all_of(const DistinctIds& other);
  // Drops repeats. Calling it beforehand, on each thread's own, speeds add_all_of() up.
  void settle();
  EntryCount count();
  // As of the last settle() or count().
  bool contains(uint64_t fingerprint) const;

 private:
  uint64_t limit_;
  unsigned level_;
  std::vector<uint64_t> fingerprints_;
  size_t settled_ = 0;  // so many of them are in order, without repeats
};

}  // namespace piecefs
