// The sweeps, each with the set of its versions that are in the trash. Needs the index's lock.
#pragma once

#include <map>

#include "fs/store/catalog/seq_set.h"
#include "fs/store/sweep.h"

namespace piecefs {

class Sweeps {
 public:
  explicit Sweeps(Index& index);

  const std::map<uint64_t, Sweep>& all() const { return all_; }
  // ENOENT if there is none of that number.
  Sweep& at(uint64_t number);
  // Of all sweeps together.
  const SeqSet& trashed() const { return trashed_; }
  // The sweep that has `seq` in the trash, or null.
  Sweep* holding(Seq seq);
  const SeqSet& versions_of(const Sweep& sweep) const;
  const std::map<uint64_t, StoredSeqSet>& version_sets() const { return versions_; }

  // Gives it the next number, and forgets the oldest finished sweep if there are many.
  Sweep& add(Sweep sweep) IN_WRITE_TRANSACTION;
  // Finds, reopens or adds the sweep that takes pieces without a filter. The caller saves it.
  Sweep& of_renames(const std::string& namespace_name, const std::string& day) IN_WRITE_TRANSACTION;
  // The same for a sweep that is held for `cause`.
  Sweep& held_for(const std::string& cause, const std::string& namespace_name,
                  const std::string& day) IN_WRITE_TRANSACTION;
  void save(const Sweep& sweep) IN_WRITE_TRANSACTION;
  // These keep `in_trash` right, and save the sweep.
  void add_versions(Sweep& sweep, const SeqSet& seqs, const Tally& tally) IN_WRITE_TRANSACTION;
  void remove_versions(Sweep& sweep, const SeqSet& seqs, const Tally& tally) IN_WRITE_TRANSACTION;

 private:
  StoredSeqSet& open_versions(uint64_t number);

  Index& index_;
  std::map<uint64_t, Sweep> all_;
  std::map<uint64_t, StoredSeqSet> versions_;  // only of the sweeps that have any
  SeqSet trashed_;
};

}  // namespace piecefs
