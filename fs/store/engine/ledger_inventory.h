// A store's live pieces, read from the ledger in long runs. It reads no row of the name table.
#pragma once

#include <unordered_map>

#include "fs/store/inventory.h"
#include "fs/store/pieces/registry.h"

namespace piecefs {

class LedgerInventory final : public Inventory {
 public:
  LedgerInventory(Registry& registry, uint64_t salt, std::span<const CellRange> ranges);

  uint64_t unread_pieces() const override { return unread_.count(); }
  uint64_t read_more(std::vector<InventoryEntry>& entries) override;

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
std::vector<NamedPiece> name_live_pieces(Catalog& catalog, std::span<const Seq> seqs);

}  // namespace piecefs
