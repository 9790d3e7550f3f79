#include "fs/store/catalog/ledger.h"

#include "fs/store/codec.h"

namespace piecefs {
namespace {

// About 400 kB: one device request, and 6,000 of them for 50 million pieces.
constexpr uint64_t kFullBlockRows = 8192;
constexpr size_t kRewritesPerTidy = 64;

// Keys begin with the last number, so that a seek for any number lands on its block.
std::string block_key(Seq first, Seq last, uint64_t rows) {
  return key_in(Table::kLedger, sortable(last) + encode(last - first, rows));
}

}  // namespace

LedgerBlock Ledger::Extent::load() const {
  Database::prefetch(encoded);
  return LedgerBlock(encoded);
}

std::vector<Ledger::Extent> Ledger::Snapshot::extents() {
  std::vector<Extent> extents;
  for (const Row& row : rows_.rows()) {
    Decoder key(row.key.substr(1));
    const Seq last = load_sortable(key.take(sizeof(Seq)).data());
    const Seq first = last - key.varint();
    extents.push_back({first, last, key.varint(), row.value});
  }
  return extents;
}

std::vector<Ledger::Extent> Ledger::Snapshot::extents_with(const SeqSet& seqs) {
  std::vector<Extent> chosen = extents();
  std::erase_if(chosen, [&](const Extent& at) { return seqs.count(at.first, at.last) == 0; });
  return chosen;
}

void Ledger::append(std::span<const LedgerRow> rows) {
  index_.put(block_key(rows.front().seq, rows.back().seq, rows.size()), LedgerBlock::encode(rows));
}

LedgerRow Ledger::find(Seq seq) const {
  std::optional<LedgerRow> found;
  index_.scan(key_in(Table::kLedger), key_in(Table::kLedger, sortable(seq)), [&](const Row& row) {
    const LedgerBlock block(row.value);
    const size_t at = block.lower_bound(seq);
    if (at < block.size() && block.seq(at) == seq) found = block.row(at);
    return false;
  });
  if (!found) fail(EIO, "the ledger lacks version {}; unmount and run `piecefs rebuild`", seq);
  return *found;
}

Ledger::Snapshot Ledger::snapshot(uint64_t namespace_number) const {
  constexpr size_t kNamespaceBytes = sizeof(Seq) - kSeqCountBits / 8;
  return Snapshot(index_.snapshot(
      key_in(Table::kLedger, sortable(first_seq(namespace_number)).substr(0, kNamespaceBytes))));
}

bool Ledger::tidy(Snapshot blocks, const SeqSet& needed) {
  std::vector<Extent> run;  // neighbours that are small or half dead
  uint64_t run_rows = 0;
  uint64_t run_needed = 0;
  size_t rewrites = 0;
  const auto end_run = [&](size_t blocks_worth_merging) {
    if (run.size() >= blocks_worth_merging || (run_rows > 0 && run_needed * 2 <= run_rows)) {
      rewrite(run, needed);
      ++rewrites;
    }
    run.clear();
    run_rows = run_needed = 0;
  };
  for (const Extent& extent : blocks.extents()) {
    if (rewrites >= kRewritesPerTidy) return false;
    const uint64_t needed_rows = needed.count(extent.first, extent.last);
    if (extent.rows >= kFullBlockRows && needed_rows * 2 > extent.rows) {
      end_run(2);
      continue;
    }
    run.push_back(extent);
    run_rows += extent.rows;
    run_needed += needed_rows;
    if (run_needed >= kFullBlockRows) end_run(2);
  }
  // The last run still grows, so it is merged only now and then.
  end_run(kTidyAfterRows / 2);
  return true;
}

void Ledger::rewrite(std::span<const Extent> extents, const SeqSet& needed) {
  std::vector<LedgerRow> rows;
  SeqSet::Tester is_needed(needed);
  for (const Extent& extent : extents) {
    if (needed.count(extent.first, extent.last) == 0) continue;
    const LedgerBlock block = extent.load();
    for (size_t row = 0; row < block.size(); ++row) {
      if (is_needed.contains(block.seq(row))) rows.push_back(block.row(row));
    }
  }
  std::string merged = rows.empty() ? "" : LedgerBlock::encode(rows);
  const WriteTransaction transaction(index_);
  for (const Extent& old : extents) index_.erase(block_key(old.first, old.last, old.rows));
  if (rows.empty()) return;
  index_.put(block_key(rows.front().seq, rows.back().seq, rows.size()), std::move(merged));
}

}  // namespace piecefs
