// A keep-list in memory, which knows which of its entries have met their piece.
#pragma once

#include <span>

#include "gc/lists/keep_list.h"

namespace piecefs {

// It takes 16 bytes for each reading of a line, and tells ids apart by 96 salted bits.
class KeepSet {
 public:
  // `list` must be a regular file, and outlive this.
  KeepSet(const File& list, ListFormat format);

  // A byte for each id: 1 if the list has it, and else 0.
  std::string match(std::span<const PieceId> ids);

  // These two count an entry once, however often it is repeated.
  uint64_t entries() const;
  uint64_t missing() const;
  // Reads the list again. `visit` is called as a ListConsumer is.
  void for_each_missing(const std::function<void(const ListEntry&)>& visit) const;

 private:
  struct Reading {
    uint64_t hash = 0;
    uint32_t more_hash = 0;
    uint32_t entry = 0;

    auto operator<=>(const Reading&) const = default;
    bool has_id_of(const Reading& other) const {
      return hash == other.hash && more_hash == other.more_hash;
    }
  };

  // Readings in order, and where those with each value of a hash's first bits begin.
  class Readings {
   public:
    void add(const Reading& reading) { all_.push_back(reading); }
    void sort();
    std::span<const Reading> all() const { return all_; }
    std::span<const Reading> with_id_of(const Reading& wanted) const;

   private:
    size_t bucket_of(const Reading& reading) const { return reading.hash >> (64 - bucket_bits_); }

    std::vector<Reading> all_;
    int bucket_bits_ = 1;
    std::vector<uint32_t> starts_;
  };

  Reading reading_of(const PieceId& id, uint64_t entry) const;
  void read_list(const ListConsumer& consume) const;
  // Visits the entries that share a likeliest reading.
  void for_each_distinct(const std::function<void(std::span<const Reading>)>& visit) const;
  bool has_met_piece(std::span<const Reading> repeats) const;

  const File& list_;
  const off_t start_;
  const ListFormat format_;
  const uint64_t salt_;
  Readings likeliest_;
  Readings spares_;
  std::vector<bool> has_met_;  // by entry; a header's readings belong to the first, which is none
};

}  // namespace piecefs
