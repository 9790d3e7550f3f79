// Reading the index in the background: without its lock, and without filling the kernel's cache.
#pragma once

#include "fs/store/catalog/catalog.h"

namespace piecefs {

// The rows of the lowest members of `seqs`, from a few blocks of the ledger. It may leave out those
// that have been reclaimed.
std::vector<LedgerRow> first_ledger_rows(Catalog& catalog, const SeqSet& seqs) OUTSIDE_TRANSACTION;

// Below blobs/. Empty if the directory is gone, as it may be once its pieces are.
std::string path_or_empty(Catalog& catalog, const PieceName& name) OUTSIDE_TRANSACTION;

// Checks a few blocks of the tables in blocks, from the one that has `key`. Gives the key at which
// to go on, unless those were the last. Damage stops the store.
std::optional<std::string> check_index_blocks(Index& index,
                                              std::string_view key) OUTSIDE_TRANSACTION;

}  // namespace piecefs
