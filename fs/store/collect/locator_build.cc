#include "fs/store/collect/locator_build.h"

#include "fs/store/collect/ledger_scan.h"

namespace piecefs {
namespace {

// Keeps each snapshot of the ledger short-lived, and an unmount prompt.
constexpr uint64_t kVersionsPerRead = 1 << 19;
constexpr size_t kEntriesPerAddition = 1024;

// Null if it was stopped, or has turned out too small.
std::unique_ptr<Locator> read_ledger(Catalog& catalog, SeqSet versions, const SeqSet& freeing,
                                     uint64_t most_bytes) {
  auto locator = std::make_unique<Locator>(versions.count(), most_bytes);
  std::vector<Locator::Entry> entries;
  bool fits = true;
  const auto add_entries = [&] {
    fits &= locator->add(entries, [](const Sighting&) { return true; });
    entries.clear();
  };
  std::string key;
  SeqSet::Tester is_freeing(freeing);
  while (!versions.empty()) {
    if (catalog.locator.builder.stopping()) return nullptr;
    const SeqSet some = versions.take_front(kVersionsPerRead);
    visit_ledger(catalog, some, [&](const LedgerBlock& block, size_t row) {
      // A deleted loose file still holds its slot.
      if (is_freeing.contains(block.seq(row)) && !block.location(row).loose()) return;
      entries.push_back(Locator::Entry::of(block, row, key));
      if (entries.size() == kEntriesPerAddition) add_entries();
    });
  }
  add_entries();
  return fits ? std::move(locator) : nullptr;
}

}  // namespace

void build_locator(Catalog& catalog, uint64_t most_bytes) {
  ReadTransaction beginning(catalog.index);
  std::unique_ptr<Locator> locator = catalog.locator.begin_build();
  SeqSet versions = catalog.kept();
  const SeqSet freeing = catalog.freeing();
  beginning.end();
  locator.reset();
  versions |= freeing;

  const auto end_build = [&] {
    const ReadTransaction transaction(catalog.index);
    catalog.locator.end_build(std::move(locator));
  };
  try {
    locator = read_ledger(catalog, std::move(versions), freeing, most_bytes);
  } catch (const std::exception&) {
    end_build();
    throw;
  }
  end_build();
}

}  // namespace piecefs
