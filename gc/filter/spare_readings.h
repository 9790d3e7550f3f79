// Whose readings a filter's spare ids are.
//
// A sweep counts the ids that a filter matches. Were a piece that only a header names, or a second
// piece that one entry names, to count too, it would make up for an entry that names none.
#pragma once

#include <optional>

#include "gc/filter/entry_count.h"

namespace piecefs {

class SpareReadings {
 public:
  // Later ones are left out, and count as entries do.
  static constexpr size_t kMost = 65'536;
  static constexpr size_t kBytesOfEach = 16;

  // `entry` is null for a header's or a directory's.
  void add(const PieceId& spare, const PieceId* entry);
  void add_all_of(const SpareReadings& other);
  // Call after the last add(). A piece that an entry names as it stands answers for no other.
  void settle(const DistinctIds& entries);

  // The fingerprint to count for a matched one. Empty if it answers for no entry.
  std::optional<uint64_t> entry_for(uint64_t fingerprint) const;

  size_t size() const { return pairs_.size(); }
  std::string_view encoded() const;
  static SpareReadings decode(std::string_view bytes);

 private:
  struct Pair {
    uint64_t spare = 0;  // fingerprints
    uint64_t entry = 0;  // 0 for none
  };
  static_assert(sizeof(Pair) == kBytesOfEach);

  void sort();

  std::vector<Pair> pairs_;
};

}  // namespace piecefs
