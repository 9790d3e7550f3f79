#include "fs/store/catalog/ledger.h"

#include <algorithm>

#include "fs/store/codec.h"

namespace piecefs {
namespace {

// Neighbours are rewritten once what they still have fits into fewer blocks, and at most this many.
// So blocks stay four fifths full or more.
constexpr uint64_t kBlocksPerRewrite = 4;
// Rewriting a block that is this full would gain nothing for itself.
constexpr uint64_t kNearlyFullBytes = kLargeValueBytes / 10 * 9;
// Merged rows may need wider columns.
constexpr uint64_t kPlannedBlockBytes = kLargeValueBytes / 50 * 49;
// New blocks are in memory, some three times over, until a checkpoint has committed them.
constexpr uint64_t kBytesPerTidy = 3 * kMiB;

// Keys begin with the last number, so that a seek for any number lands on its block.
std::string block_key(std::span<const LedgerRow> rows, uint64_t bytes) {
  const Seq last = rows.back().seq;
  return key_in(Table::kLedger,
                sortable(last) + encode(last - rows.front().seq, rows.size(), bytes));
}

struct Needed {
  uint64_t rows = 0;
  uint64_t bytes = 0;
};

// How many of these blocks, from the first on, are worth rewriting together.
size_t count_worth_rewriting(std::span<const Ledger::Extent> extents,
                             std::span<const Needed> needed) {
  if (needed.front().bytes >= kNearlyFullBytes) return 0;
  size_t count = 0;
  uint64_t bytes = 0;
  for (; count < extents.size(); ++count) {
    if (bytes + needed[count].bytes > kBlocksPerRewrite * kPlannedBlockBytes) break;
    bytes += needed[count].bytes;
    const uint64_t blocks = (bytes + kPlannedBlockBytes - 1) / kPlannedBlockBytes;
    const bool is_last = count + 1 == extents.size();
    // One block is saved, and the next is too full to add to that.
    if (blocks <= count && (is_last || needed[count + 1].bytes >= kNearlyFullBytes))
      return count + 1;
  }
  if (bytes <= (count - 1) * kPlannedBlockBytes) return count;
  return extents.size() == 1 && needed.front().rows * 2 <= extents.front().rows ? 1 : 0;
}

}  // namespace

LedgerBlock Ledger::Extent::load() const {
  prefetch();
  return block();
}

std::vector<Ledger::Extent> Ledger::Snapshot::extents() {
  std::vector<Extent> extents;
  for (const Row& row : rows_.sealed_rows()) {
    Decoder key(row.key.substr(1));
    Extent& extent = extents.emplace_back(Extent{.sealed = row});
    extent.last = load_sortable(key.take(sizeof(Seq)).data());
    extent.first = extent.last - key.varint();
    key(extent.rows, extent.bytes);
  }
  return extents;
}

std::vector<Ledger::Extent> Ledger::Snapshot::extents_with(const SeqSet& seqs) {
  std::vector<Extent> chosen = extents();
  std::erase_if(chosen, [&](const Extent& at) { return seqs.count(at.first, at.last) == 0; });
  return chosen;
}

std::vector<std::pair<std::string, std::string>> Ledger::cut_into_blocks(
    std::span<const LedgerRow> rows) {
  std::vector<std::pair<std::string, std::string>> blocks;
  while (!rows.empty()) {
    size_t count = std::min(rows.size(), kLargeValueBytes / sizeof(PieceId));
    std::string block = LedgerBlock::encode(rows.first(count));
    while (block.size() > kLargeValueBytes) {
      count = count * kLargeValueBytes / block.size();
      block = LedgerBlock::encode(rows.first(count));
    }
    std::string key = block_key(rows.first(count), block.size());
    blocks.emplace_back(std::move(key), std::move(block));
    rows = rows.subspan(count);
  }
  return blocks;
}

void Ledger::append(std::span<const LedgerRow> rows) {
  for (auto& [key, block] : cut_into_blocks(rows)) index_.put(std::move(key), std::move(block));
}

void Ledger::with_block_of(Seq seq,
                           const std::function<void(const LedgerBlock&, size_t)>& visit) const {
  bool found = false;
  const std::string start = key_in(Table::kLedger, sortable(seq));
  index_.scan(KeyRange::under(key_in(Table::kLedger), start), [&](const Row& row) {
    const LedgerBlock block(row.value);
    const size_t at = block.lower_bound(seq);
    found = at < block.size() && block.seq(at) == seq;
    if (found) visit(block, at);
    return false;
  });
  if (!found) fail_damaged_index(fmt::format("the ledger lacks version {}", seq));
}

LedgerRow Ledger::find(Seq seq) const {
  LedgerRow found;
  with_block_of(seq, [&](const LedgerBlock& block, size_t row) { found = block.row(row); });
  return found;
}

Tally Ledger::tally_of(const SeqSet& seqs) const {
  Tally tally;
  SeqSet::Tester wanted(seqs);
  SeqSet counted;
  seqs.for_each([&](Seq seq) IN_TRANSACTION {
    if (counted.contains(seq)) return;
    with_block_of(seq, [&](const LedgerBlock& block, size_t row) {
      for (; row < block.size(); ++row) {
        if (!wanted.contains(block.seq(row))) continue;
        tally += Tally::one(block.bytes(row));
        counted.insert(block.seq(row));
      }
    });
  });
  return tally;
}

Ledger::Snapshot Ledger::snapshot(uint64_t namespace_number) const {
  constexpr size_t kNamespaceBytes = sizeof(Seq) - kSeqCountBits / 8;
  const std::string prefix = sortable(first_seq(namespace_number)).substr(0, kNamespaceBytes);
  return Snapshot(index_.snapshot(KeyRange::under(key_in(Table::kLedger, prefix))));
}

bool Ledger::tidy(Snapshot blocks, const SeqSet& needed) {
  const std::vector<Extent> extents = blocks.extents();
  std::vector<Needed> shares;
  shares.reserve(extents.size());
  for (const Extent& extent : extents) {
    const uint64_t rows = needed.count(extent.first, extent.last);
    shares.push_back({rows, extent.bytes * rows / std::max<uint64_t>(extent.rows, 1)});
  }
  std::vector<std::span<const Extent>> groups;
  for (size_t at = 0; at < extents.size();) {
    const std::span rest = std::span(extents).subspan(at);
    const size_t count = count_worth_rewriting(rest, std::span(shares).subspan(at));
    if (count > 0) groups.push_back(rest.first(count));
    at += std::max<size_t>(count, 1);
  }
  // The longest first. Each upload adds a block of its own, and those must not pile up while older
  // blocks are being thinned out.
  std::ranges::stable_sort(groups, std::greater(), &std::span<const Extent>::size);
  uint64_t bytes = 0;
  for (const std::span<const Extent> group : groups) {
    if (bytes >= kBytesPerTidy) return false;
    bytes += rewrite(group, needed);
  }
  return true;
}

uint64_t Ledger::rewrite(std::span<const Extent> extents, const SeqSet& needed) {
  std::vector<LedgerRow> rows;
  rows.reserve(needed.count(extents.front().first, extents.back().last));
  SeqSet::Tester is_needed(needed);
  for (const Extent& extent : extents) {
    // Even one that seems all dead, as it is the seal that vouches for the key.
    const LedgerBlock block = extent.load();
    for (size_t row = 0; row < block.size(); ++row) {
      if (is_needed.contains(block.seq(row))) rows.push_back(block.row(row));
    }
  }
  auto merged = cut_into_blocks(rows);
  uint64_t bytes = 0;
  for (const auto& [key, block] : merged) bytes += Database::padded_size(block.size());
  const WriteTransaction transaction(index_);
  for (const Extent& old : extents) index_.erase(std::string(old.sealed.key));
  for (auto& [key, block] : merged) index_.put(std::move(key), std::move(block));
  return bytes;
}

}  // namespace piecefs
