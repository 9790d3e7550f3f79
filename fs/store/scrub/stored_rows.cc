#include "fs/store/scrub/stored_rows.h"

#include <algorithm>

#include "fs/store/index/row_block.h"
#include "fs/store/index/seals.h"

namespace piecefs {
namespace {

constexpr size_t kBlocksPerCheck = 16;

void check_block(const BlockLabel& label, std::string_view body) {
  const CacheVisit visit(body);
  Database::prefetch(body.substr(0, label.contents_bytes));
  const RowBlock block(label, body);
  Database::prefetch(block.bytes_of_pages(0, block.page_count()));
  for (size_t page = 0; page < block.page_count(); ++page) block.checked_page(page);
}

}  // namespace

std::vector<LedgerRow> first_ledger_rows(Catalog& catalog, const SeqSet& seqs) {
  ReadTransaction reading(catalog.index);
  Ledger::Snapshot snapshot = catalog.ledger.snapshot(namespace_number(seqs.front()));
  reading.end();
  std::vector<LedgerRow> rows;
  for (const Ledger::Extent& extent : snapshot.extents_with(seqs)) {
    if (rows.size() >= Ledger::kTidyAfterRows) break;
    const CacheVisit visit(extent.sealed.value);
    const LedgerBlock block = extent.load();
    for (size_t row = block.lower_bound(seqs.front()); row < block.size(); ++row) {
      if (seqs.contains(block.seq(row))) rows.push_back(block.row(row));
    }
  }
  if (!rows.empty() && rows.front().seq == seqs.front()) return rows;
  const ReadTransaction transaction(catalog.index);
  if (catalog.is_kept(seqs.front())) fail_damaged_index("the ledger lacks versions");
  return rows;
}

std::string path_or_empty(Catalog& catalog, const PieceName& name) {
  Directories& directories = catalog.directories;
  directories.warm(name.directory);
  const ReadTransaction transaction(catalog.index);
  return directories.find(name.directory) != nullptr ? directories.path_of(name) : "";
}

std::optional<std::string> check_index_blocks(Index& index, std::string_view key) {
  // One snapshot, as a merge replaces labels and bodies together.
  ReadTransaction reading(index);
  Index::Snapshot snapshot = index.snapshot(
      {key_in(Table::kBlockLabels, key) + '\0', KeyRange::under(key_in(Table::kBlockBodies)).end});
  reading.end();
  const std::vector<Row> rows = snapshot.sealed_rows();
  BlockLabel label;
  for (const Row& row : std::span(rows).first(std::min(rows.size(), kBlocksPerCheck))) {
    if (!is_in(Table::kBlockLabels, row.key)) return std::nullopt;
    label = decode<BlockLabel>(unseal(row));
    label.end = row.key.substr(1);
    if (!label.has_rows()) continue;
    const auto body = std::ranges::find(rows, label.body_key(), &Row::key);
    if (body == rows.end()) fail_damaged_index("a block is missing");
    check_block(label, body->value);
  }
  return label.end.empty() ? std::nullopt : std::optional(label.end);
}

}  // namespace piecefs
