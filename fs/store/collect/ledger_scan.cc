#include "fs/store/collect/ledger_scan.h"

#include "fs/store/catalog/adopted.h"
#include "util/parallel.h"

namespace piecefs {
namespace {

// Keeps the disk busy while the cores probe.
constexpr size_t kBlocksAhead = 8;
// Enough for an estimate within 1%.
constexpr uint64_t kMostUnmatchedCounted = 250'000;
constexpr size_t kMostRememberedPaths = 4096;

struct alignas(64) WorkerShare {
  Findings findings;
  SeqSet garbage;
  SeqSet other_matches;
  SeqSet directories;
  std::optional<Nameable> nameable;
  std::vector<uint8_t> in_filter;
};

void count_nameable(const LedgerBlock& block, const ScanRequest& request, WorkerShare& share) {
  if (!request.counted_level) return;
  if (!share.nameable) share.nameable.emplace(*request.counted_level);
  SeqSet::Tester is_live(request.live);
  SeqSet::Tester is_trashed(request.trashed);
  for (size_t row = 0; row < block.size(); ++row) {
    const Seq seq = block.seq(row);
    if (!is_live.contains(seq) && !is_trashed.contains(seq)) continue;
    share.nameable->add(block.ids()[row], share.in_filter[row] != 0, request.spares);
  }
}

Nameable all_nameable(std::span<WorkerShare> shares, unsigned level) {
  parallel_for(shares.size(), [&](size_t index, size_t) {
    if (auto& nameable = shares[index].nameable) nameable->matched.settle();
  });
  Nameable all(level);
  for (WorkerShare& share : shares) {
    if (!share.nameable) continue;
    all.matched.add_all_of(share.nameable->matched);
    all.unmatched.add_all_of(share.nameable->unmatched);
    share.nameable.reset();
  }
  return all;
}

void scan_block(const LedgerBlock& block, const ScanRequest& request, WorkerShare& share) {
  share.in_filter.resize(block.size());
  request.probe(block, share.in_filter);
  count_nameable(block, request, share);
  SeqSet::Tester is_live(request.live);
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
    const bool old = request.age_rule.is_old(block, row);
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

Nameable::Nameable(unsigned level)
    : matched(DistinctIds::kUsualLimit, level), unmatched(kMostUnmatchedCounted) {}

void Nameable::add(const PieceId& id, bool in_filter, const SpareReadings& spares) {
  if (!in_filter) return unmatched.add(id);
  if (const auto entry = spares.entry_for(DistinctIds::fingerprint(id)))
    matched.add_fingerprint(*entry);
}

bool AgeRule::is_old(const LedgerBlock& block, size_t row) const {
  if (corrections.apply(block.uploaded(row)) >= cutoff) return false;
  const Seq seq = block.seq(row);
  return seq < seq_limit || (is_adopted(block.location(row)) && !altered.contains(seq));
}

ScanResult scan_ledger(std::span<const Ledger::Extent> extents, const ScanRequest& request,
                       const std::atomic<bool>& cancelled) {
  const auto prefetch = [&](size_t index) {
    if (index < extents.size()) extents[index].prefetch();
  };
  for (size_t index = 0; index < kBlocksAhead; ++index) prefetch(index);
  std::vector<WorkerShare> shares(core_count());
  parallel_for(extents.size(), [&](size_t index, size_t worker) {
    if (cancelled) return;
    prefetch(index + kBlocksAhead);
    scan_block(extents[index].block(), request, shares[worker]);
  });

  ScanResult result;
  for (const WorkerShare& share : shares) {
    result.findings += share.findings;
    result.garbage |= share.garbage;
    result.other_matches |= share.other_matches;
    result.directories |= share.directories;
  }
  if (request.counted_level) result.nameable = all_nameable(shares, *request.counted_level);
  if (!cancelled && result.findings.examined().pieces != request.live.count()) {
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

Selection select_versions(Catalog& catalog, const SeqSet& seqs) {
  Selection chosen;
  visit_ledger(catalog, seqs, [&](const LedgerBlock& block, size_t row) {
    chosen.seqs.insert(block.seq(row));
    chosen.tally += Tally::one(block.bytes(row));
  });
  return chosen;
}

std::optional<std::string> path_if_any(Catalog& catalog, const PieceName& name) {
  catalog.directories.warm(name.directory);
  const ReadTransaction transaction(catalog.index);
  if (catalog.directories.find(name.directory) == nullptr) return std::nullopt;
  return catalog.directories.path_of(name);
}

void visit_paths(Catalog& catalog, const SeqSet& seqs,
                 const std::function<void(const LedgerRow&, const std::string&)>& visit) {
  std::unordered_map<DirectoryId, std::optional<std::string>> directories;
  visit_ledger(catalog, seqs, [&](const LedgerBlock& block, size_t at) {
    const LedgerRow row = block.row(at);
    if (directories.size() >= kMostRememberedPaths) directories.clear();
    const auto [known, is_new] = directories.try_emplace(row.name.directory);
    std::optional<std::string>& directory = known->second;
    if (is_new) directory = path_if_any(catalog, {row.name.directory});
    if (directory) visit(row, *directory + row.name.leaf);
  });
}

}  // namespace piecefs
