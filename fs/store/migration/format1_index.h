// Reads an index of format 1, in which every row is one of LMDB's and none has a checksum.
#pragma once

#include <unordered_map>

#include "fs/store/catalog/catalog.h"

namespace piecefs {

class Format1Index {
 public:
  // Commits the journal as that format's own mount would, and checks the sets against their counts.
  Format1Index(const Layout& layout, Database& database, Space& space, IndexedContent& content);

  // Visits the rows of the table with that letter, from the key `start` on.
  void scan(char table, std::string_view start, const std::function<void(const Row&)>& visit) const;
  // Refuses unless a row of the ledger has its name's id, and can be reached by that name.
  void check_name(const LedgerRow& row) const;
  [[noreturn]] void refuse(std::string_view how) const;

  // Differs once anything has opened the store.
  Journal::Mark mark;
  SeqSet kept;
  SeqSet freeing;
  std::unordered_map<DirectoryId, Directory> directories;

 private:
  void commit_journal(Database& database, Space& space, IndexedContent& content);
  void load_sets();
  void load_directories();

  const Layout& layout_;
  const Database& database_;
  SeqSet live_;
  std::map<uint64_t, std::string> namespace_names_;
};

}  // namespace piecefs
