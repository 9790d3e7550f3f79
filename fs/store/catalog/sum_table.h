// The checksums of loose versions.
//
// A loose version is summed, awaits its sums, or has none and gets none, as an adopted file does.
// Only the set `summed` gives rows a meaning, so a version is never checked against a remnant.
#pragma once

#include "fs/store/catalog/seq_set.h"
#include "fs/store/content/chunk_sums.h"

namespace piecefs {

constexpr const char* kAwaitingSumsSet = "awaiting sums";

class SumTable {
 public:
  explicit SumTable(Index& index)
      : index_(index), summed_(index, "summed"), awaiting_(index, kAwaitingSumsSet) {}

  bool is_summed(Seq seq) const IN_TRANSACTION { return summed_->contains(seq); }
  const SeqSet& awaiting() const IN_TRANSACTION { return *awaiting_; }
  // The parts that cover `bytes`. Empty unless the version is summed.
  std::optional<ChunkSums> load(Seq seq, File::Range bytes) const OUTSIDE_TRANSACTION;
  // The same, for one who may wait for the disk under the lock.
  std::optional<ChunkSums> find(Seq seq, File::Range bytes) const IN_TRANSACTION;
  bool is_dead_row(std::string_view key) const IN_TRANSACTION;

  // For a version that has no rows.
  void put(Seq seq, const ChunkSums& sums) IN_WRITE_TRANSACTION;
  void defer(const SeqSet& seqs) IN_WRITE_TRANSACTION;
  // For a version whose file may have changed. It waits for the disk.
  void renew(const Version& version) IN_WRITE_TRANSACTION;
  // They have no sums from now on, and get none.
  void forget(const SeqSet& seqs) IN_WRITE_TRANSACTION;

  Worker maker;  // is scheduled whenever a version starts to await its sums

 private:
  Index& index_;
  StoredSeqSet summed_ UNDER_INDEX_LOCK;
  StoredSeqSet awaiting_ UNDER_INDEX_LOCK;
};

}  // namespace piecefs
