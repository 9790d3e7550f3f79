// A store's live pieces, read from the ledger in long runs. It reads no row of the name table.
#pragma once

#include <unordered_map>

#include "fs/store/store.h"
#include "fs/tree/control/sync/requests.h"
#include "gc/reconcile/fingerprint.h"

namespace piecefs {

// Not thread-safe. It holds nothing of the index between calls, so a slow reader costs nothing.
class Inventory {
 public:
  // Of the pieces that are live now. One that is open for writing may be incomplete, and is left
  // out.
  Inventory(Store& store, uint64_t salt, std::span<const CellRange> ranges);

  uint64_t unread_pieces() const { return unread_.count(); }
  // Looks at some more pieces, and adds those that are in the ranges. A handle is a seq.
  // Returns how many it looked at, which is 0 only at the end.
  uint64_t read_more(std::vector<InventoryEntry>& entries);

 private:
  // Empty if the directory is gone, and its pieces with it.
  std::optional<uint64_t> hash_of(DirectoryId directory);

  Catalog& catalog_;
  const uint64_t salt_;
  const CellSet wanted_;
  SeqSet unread_;
  std::unordered_map<DirectoryId, std::optional<uint64_t>> directory_hashes_;
};

// Those of the versions that are still live, in order.
std::vector<NamedPiece> name_live_pieces(Store& store, std::span<const Seq> seqs);

}  // namespace piecefs
