// The first half of a rebuild: every version that is found becomes live, in the ledger alone.
// Their names go to a sorter, because writing them in the order found would cost a seek for each.
#pragma once

#include "fs/admin/repair/row_sorter.h"
#include "fs/admin/repair/salvage.h"
#include "fs/store/catalog/catalog.h"

namespace piecefs {

// When the newest version that hangs on each directory was stored.
using DirectoryAges = std::unordered_map<DirectoryId, Time>;

// It goes around the catalog's own set of live versions, so open the catalog anew afterwards.
class LedgerWriter {
 public:
  LedgerWriter(Catalog& catalog, RowSorter& names);

  void add(std::string path, const Candidate& candidate);
  // Writes what add() has gathered.
  void flush();
  uint64_t count() const { return count_; }
  const DirectoryAges& newest() const { return newest_; }

 private:
  using Touches = std::vector<std::pair<uint64_t, Time>>;  // by key, latest first

  // Its record has the time of its upload, which a client may have renewed since.
  Time last_touch(const std::string& namespace_name, const PieceId& id);

  Catalog& catalog_;
  std::map<std::string, Touches> touches_;  // by namespace
  RowSorter& names_;
  StoredSeqSet live_;
  std::vector<std::pair<std::string, Candidate>> gathered_;
  uint64_t count_ = 0;
  DirectoryAges newest_;
};

// Finds or makes each directory of `path` below `root`. No record describes a directory, so a new
// one gets its parent's mode and the owner of `piece`, if given.
Directory& make_path(Catalog& catalog, DirectoryId root, std::string_view path,
                     const Attributes* piece = nullptr) IN_WRITE_TRANSACTION;

}  // namespace piecefs
