#include "fs/store/collect/ledger_scan.h"

#include "fs/store/catalog/adopted.h"
#include "util/parallel.h"

namespace piecefs {
namespace {

// Keeps the disk busy while the cores probe.
constexpr size_t kBlocksAhead = 8;

struct alignas(64) WorkerShare {
  Findings findings;
  SeqSet garbage;
  SeqSet other_matches;
  SeqSet directories;
  std::vector<uint8_t> in_filter;
};

void scan_block(const LedgerBlock& block, const SeqSet& live, const BloomFilter& filter,
                const AgeRule& age_rule, WorkerShare& share) {
  share.in_filter.resize(block.size());
  filter.probe(block.ids(), share.in_filter);
  SeqSet::Tester is_live(live);
  SeqSet::Inserter garbage(share.garbage);
  SeqSet::Inserter other_matches(share.other_matches);
  SeqSet::Inserter directories(share.directories);
  Findings findings;
  for (size_t row = 0; row < block.size(); ++row) {
    const Seq seq = block.seq(row);
    const bool in_filter = share.in_filter[row] != 0;
    if (!is_live.contains(seq)) {
      if (in_filter) other_matches.insert(seq);
      continue;
    }
    const bool old = age_rule.is_old(block, row);
    if (findings.count(in_filter, old, block.bytes(row))) {
      garbage.insert(seq);
      directories.insert(block.directory(row));
    }
  }
  share.findings += findings;
}

// Only a version that has been reclaimed may be missing from the ledger.
void check_all_are_gone(Catalog& catalog, const SeqSet& missing) {
  if (missing.empty()) return;
  const ReadTransaction transaction(catalog.index);
  const SeqSet unreclaimed = catalog.unreclaimed(namespace_number(missing.front()));
  if (!(missing & unreclaimed).empty()) fail_damaged_index("the ledger lacks versions");
}

}  // namespace

bool AgeRule::is_old(const LedgerBlock& block, size_t row) const {
  if (corrections.apply(block.uploaded(row)) >= cutoff) return false;
  const Seq seq = block.seq(row);
  return seq < seq_limit || (is_adopted(block.location(row)) && !altered.contains(seq));
}

ScanResult scan_ledger(std::span<const Ledger::Extent> extents, const SeqSet& live,
                       const BloomFilter& filter, const AgeRule& age_rule,
                       const std::atomic<bool>& cancelled) {
  const auto prefetch = [&](size_t index) {
    if (index < extents.size()) extents[index].prefetch();
  };
  for (size_t index = 0; index < kBlocksAhead; ++index) prefetch(index);
  std::vector<WorkerShare> shares(core_count());
  parallel_for(extents.size(), [&](size_t index, size_t worker) {
    if (cancelled) return;
    prefetch(index + kBlocksAhead);
    scan_block(extents[index].block(), live, filter, age_rule, shares[worker]);
  });

  ScanResult result;
  for (const WorkerShare& share : shares) {
    result.findings += share.findings;
    result.garbage |= share.garbage;
    result.other_matches |= share.other_matches;
    result.directories |= share.directories;
  }
  if (!cancelled && result.findings.examined().pieces != live.count()) {
    fail_damaged_index("the ledger lacks live versions");
  }
  return result;
}

void visit_ledger(Catalog& catalog, const SeqSet& seqs,
                  const std::function<void(const LedgerBlock&, size_t)>& visit) {
  SeqSet::Tester wanted(seqs);
  for (SeqSet rest = seqs; !rest.empty();) {
    const uint64_t number = namespace_number(rest.front());
    const SeqSet part = rest.of_namespace(number);
    rest -= part;
    ReadTransaction reading(catalog.index);
    auto snapshot = catalog.ledger.snapshot(number);
    reading.end();
    SeqSet visited;
    SeqSet::Inserter visits(visited);
    for (const Ledger::Extent& extent : snapshot.extents_with(part)) {
      const LedgerBlock block = extent.load();
      for (size_t row = 0; row < block.size(); ++row) {
        if (!wanted.contains(block.seq(row))) continue;
        visit(block, row);
        visits.insert(block.seq(row));
      }
    }
    check_all_are_gone(catalog, part - visited);
  }
}

}  // namespace piecefs
