#include "fs/store/engine/ledger_inventory.h"

#include "fs/store/collect/ledger_scan.h"

namespace piecefs {
namespace {

// About 6 MB of the ledger, and an answer of 2 MiB.
constexpr uint64_t kPiecesPerRead = 1 << 17;
constexpr size_t kMostDirectoryHashes = 1 << 17;

}  // namespace

LedgerInventory::LedgerInventory(Registry& registry, uint64_t salt,
                                 std::span<const CellRange> ranges)
    : catalog_(registry.catalog), salt_(salt), wanted_(ranges) {
  const ReadTransaction transaction(catalog_.index);
  unread_ = catalog_.live() - registry.versions_open_for_writing();
}

std::optional<uint64_t> LedgerInventory::hash_of(DirectoryId directory) {
  if (directory_hashes_.size() >= kMostDirectoryHashes) directory_hashes_.clear();
  const auto [known, is_new] = directory_hashes_.try_emplace(directory);
  if (is_new) {
    if (const auto path = path_if_any(catalog_, {directory}))
      known->second = checksum(*path, salt_);
  }
  return known->second;
}

uint64_t LedgerInventory::read_more(std::vector<InventoryEntry>& entries) {
  const SeqSet seqs = unread_.take_front(kPiecesPerRead);
  visit_ledger(catalog_, seqs, [&](const LedgerBlock& block, size_t row) {
    const auto directory_hash = hash_of(block.directory(row));
    if (!directory_hash) return;
    // A path is stored in one way only, so equal paths hash alike without being spelled out.
    const auto [spelling, leaf] = block.stored_leaf(row);
    const uint64_t path_hash = checksum(leaf, *directory_hash + spelling);
    if (!wanted_.covers(path_hash)) return;
    entries.push_back({with_detail(path_hash, block.bytes(row)), block.seq(row)});
  });
  return seqs.count();
}

std::vector<NamedPiece> name_live_pieces(Catalog& catalog, std::span<const Seq> seqs) {
  SeqSet live;
  {
    const ReadTransaction transaction(catalog.index);
    for (const Seq seq : seqs) {
      if (catalog.is_live(seq)) live.insert(seq);
    }
  }
  std::vector<NamedPiece> pieces;
  visit_paths(catalog, live, [&](const LedgerRow& row, const std::string& path) {
    pieces.push_back({row.seq, path, row.size});
  });
  return pieces;
}

}  // namespace piecefs
