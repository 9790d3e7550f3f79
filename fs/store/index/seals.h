// What lets the index trust LMDB, which checks nothing.
//
// A row's seal is a checksum of its key and value. That cannot show that a row is missing or out of
// date, so each commit also stores the sum of the seals, which mounting adds up again. The ledger
// is too large for that, and is checked against the sets of versions whenever it is read.
#pragma once

#include "fs/store/index/database.h"
#include "fs/store/index/journal.h"

namespace piecefs {

// The row that says how far LMDB is.
struct Checkpoint {
  uint64_t store_id = 0;
  Journal::Mark journal;
  uint64_t sum_of_seals = 0;
  // A journal was damaged, and the disk had no room for the files that say so.
  bool damage_is_unrecorded = false;

  void fields(auto& visit) {
    visit(store_id, journal);
    visit.if_present(sum_of_seals);
    visit.if_present(damage_is_unrecorded);
  }
};

// Stops the store, and throws EIO.
[[noreturn]] void fail_damaged_index(std::string_view what);

std::string seal(std::string_view key, std::string_view value);
// Empty if the row fails its checksum.
std::optional<std::string_view> checked_value(const Row& sealed);
// The same, and damage stops the store.
std::string_view unseal(const Row& sealed);

// Checks each of the rows that count.
uint64_t sum_of_seals(const Database& database);
// Brings the checkpoint's sum up to date, and commits it together with `batch`.
void commit_with_checkpoint(Database& database, Batch batch, Checkpoint& checkpoint);

}  // namespace piecefs
