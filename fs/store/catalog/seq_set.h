// Sets of versions, as bitmaps in chunks of 4,096 sequence numbers.
#pragma once

#include <array>
#include <bit>
#include <map>

#include "fs/store/base/version.h"
#include "fs/store/index/index.h"

namespace piecefs {

class SeqSet {
  static constexpr uint64_t kChunkBits = 4096;
  using Chunk = std::array<uint64_t, kChunkBits / 64>;

 public:
  // For runs of nearby numbers: each remembers its last chunk.
  class Tester {
   public:
    explicit Tester(const SeqSet& set) : set_(set) {}
    bool contains(Seq seq) {
      if (seq / kChunkBits != number_) chunk_ = &set_.chunk_or_empty(number_ = seq / kChunkBits);
      return ((*chunk_)[seq % kChunkBits / 64] >> seq % 64 & 1) != 0;
    }

   private:
    const SeqSet& set_;
    uint64_t number_ = UINT64_MAX;
    const Chunk* chunk_ = nullptr;
  };
  class Inserter {
   public:
    explicit Inserter(SeqSet& set) : set_(set) {}
    void insert(Seq seq) {
      if (seq / kChunkBits != number_) chunk_ = &set_.chunks_[number_ = seq / kChunkBits];
      (*chunk_)[seq % kChunkBits / 64] |= uint64_t{1} << seq % 64;
    }

   private:
    SeqSet& set_;
    uint64_t number_ = UINT64_MAX;
    Chunk* chunk_ = nullptr;
  };

  SeqSet() = default;
  explicit SeqSet(Seq only) { insert(only); }

  bool empty() const { return chunks_.empty(); }
  bool contains(Seq seq) const { return Tester(*this).contains(seq); }
  // Both ends count.
  uint64_t count(Seq first = 0, Seq last = UINT64_MAX) const;
  // The lowest member, of a set that has one.
  Seq front() const;
  std::optional<Seq> first_after(Seq seq) const;

  void insert(Seq seq) { Inserter(*this).insert(seq); }
  SeqSet& operator|=(const SeqSet& other);
  SeqSet& operator-=(const SeqSet& other);
  friend SeqSet operator-(SeqSet left, const SeqSet& right) { return std::move(left -= right); }
  friend SeqSet operator&(const SeqSet& left, const SeqSet& right);
  SeqSet of_namespace(uint64_t number) const;
  // Removes and returns the lowest members: at least `count` if there are so many.
  SeqSet take_front(uint64_t count);

  void for_each(auto visit) const IN_CALLERS_TRANSACTION {
    for (const auto& [number, chunk] : chunks_) {
      for (size_t word = 0; word < chunk.size(); ++word) {
        for (uint64_t bits = chunk[word]; bits != 0; bits &= bits - 1) {
          visit(number * kChunkBits + word * 64 + std::countr_zero(bits));
        }
      }
    }
  }

 private:
  friend class StoredSeqSet;
  const Chunk& chunk_or_empty(uint64_t number) const;

  std::map<uint64_t, Chunk> chunks_;  // none is all zeros
};

// A set that is kept in the index, one row for each chunk. Needs the index's lock.
class StoredSeqSet {
 public:
  // Loads the set of that name.
  StoredSeqSet(Index& index, std::string_view name);
  // These two are for those who have no index open.
  static void load_row(const Row& row, SeqSet& set);
  static std::map<std::string, std::string> rows_of(std::string_view name, const SeqSet& set);

  const SeqSet& operator*() const { return set_; }
  const SeqSet* operator->() const { return &set_; }

  void add(const SeqSet& seqs) IN_WRITE_TRANSACTION;
  // `seqs` must not be this very set.
  void remove(const SeqSet& seqs) IN_WRITE_TRANSACTION;

 private:
  void save_chunk(uint64_t number) IN_WRITE_TRANSACTION;

  Index& index_;
  const std::string prefix_;
  SeqSet set_;
};

}  // namespace piecefs
