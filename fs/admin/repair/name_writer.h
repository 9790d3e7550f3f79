// The second half of a rebuild: writes the names in order, and leaves each one live version.
//
// The disk does not say which of a name's versions was live, so the newest whole one wins. That is
// a guess, and so the others go to a sweep that is held.
#pragma once

#include "fs/admin/repair/ledger_writer.h"
#include "fs/store/pieces/registry.h"

namespace piecefs {

class NameWriter {
 public:
  NameWriter(Registry& registry, const DirectoryAges& newest)
      : catalog_(registry.catalog), packs_(registry.contents.packs), newest_(newest) {}

  // Takes the rows that a LedgerWriter sorted, in order.
  void add(const Row& row);
  void finish();

 private:
  struct Contest {
    PieceName name;
    std::vector<Candidate> candidates;
  };

  void flush();
  // Puts the winner first.
  void rank(std::vector<Candidate>& candidates) const;
  bool is_whole(const Candidate& candidate) const;

  void write(const Contest& contest) IN_WRITE_TRANSACTION;
  void settle_with_directory(const Contest& contest) IN_WRITE_TRANSACTION;
  Time newest_below(const Directory& directory) const IN_TRANSACTION;
  void hide(Directory& directory) IN_WRITE_TRANSACTION;
  void trash(const PieceName& name, const Version& version) IN_WRITE_TRANSACTION;

  Catalog& catalog_;
  Packs& packs_;
  const DirectoryAges& newest_;
  std::string last_key_;
  std::vector<Contest> gathered_;
  std::vector<Contest> like_directories_;  // winners that have a directory's name
  size_t uncommitted_ = 0;
};

}  // namespace piecefs
