// The ledger: every version in upload order. Rows never change.
//
// An upload adds a block of one row. tidy() merges small blocks into large ones and leaves dead
// rows out, so that a sweep reads few, long runs of the disk.
#pragma once

#include <functional>

#include "fs/store/catalog/ledger_block.h"
#include "fs/store/catalog/seq_set.h"
#include "fs/store/index/index.h"
#include "gc/sweep/findings.h"

namespace piecefs {

class Ledger {
 public:
  // What a block's key says, which is enough to choose blocks without reading them.
  struct Extent {
    Seq first = 0;
    Seq last = 0;
    uint64_t rows = 0;
    uint64_t bytes = 0;
    Row sealed;

    void prefetch() const { Database::prefetch(sealed.value); }
    // Checked. Without prefetch() the disk gets a request for each page.
    LedgerBlock block() const { return LedgerBlock(unseal(sealed)); }
    LedgerBlock load() const;
  };

  // One namespace's blocks at one moment, to be read without the lock.
  class Snapshot {
   public:
    explicit Snapshot(Index::Snapshot rows) : rows_(std::move(rows)) {}
    std::vector<Extent> extents();
    // Those that have a member of `seqs`.
    std::vector<Extent> extents_with(const SeqSet& seqs);

   private:
    Index::Snapshot rows_;
  };

  // After this many uploads or deaths, tidy() is worth a call.
  static constexpr uint64_t kTidyAfterRows = 1024;

  // As the index has them: keys and values, of at most a large value each.
  static std::vector<std::pair<std::string, std::string>> cut_into_blocks(
      std::span<const LedgerRow> rows);

  explicit Ledger(Index& index) : index_(index) {}

  // Appended rows must follow all earlier ones of their namespace.
  void append(std::span<const LedgerRow> rows) IN_WRITE_TRANSACTION;
  LedgerRow find(Seq seq) const IN_TRANSACTION;
  // What the versions add up to. Their blocks should be in the cache.
  Tally tally_of(const SeqSet& seqs) const IN_TRANSACTION;
  Snapshot snapshot(uint64_t namespace_number) const IN_TRANSACTION;

  // Without the lock. `needed` must have every version in `blocks` that is not yet reclaimed.
  // Returns false if it stopped early, to keep its snapshot short-lived and its memory small.
  bool tidy(Snapshot blocks, const SeqSet& needed);

 private:
  // Visits the block that has `seq`.
  void with_block_of(Seq seq, const std::function<void(const LedgerBlock&, size_t row)>& visit)
      const IN_TRANSACTION;
  // Returns the size of the new blocks.
  uint64_t rewrite(std::span<const Extent> extents, const SeqSet& needed);

  Index& index_;
};

}  // namespace piecefs
