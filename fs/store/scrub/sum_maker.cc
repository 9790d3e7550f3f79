#include "fs/store/scrub/sum_maker.h"

#include "fs/store/content/file_scan.h"
#include "fs/store/scrub/flaws.h"
#include "fs/store/scrub/stored_rows.h"

namespace piecefs {
namespace {

constexpr size_t kFilesPerBatch = 256;
constexpr uint64_t kBytesPerBatch = 64 * kMiB;

}  // namespace

SumMaker::SumMaker(Registry& registry, Health& health)
    : registry_(registry),
      catalog_(registry.catalog),
      health_(health),
      worker_(catalog_.sums.maker) {
  worker_.start([this] {
    if (!health_.stopped()) step();
  });
  worker_.schedule();
}

SeqSet SumMaker::next_versions() {
  const SeqSet& awaiting = catalog_.sums.awaiting();
  const SeqSet written = registry_.versions_open_for_writing();
  SeqSet chosen;
  if (awaiting.empty()) return chosen;
  auto seq = last_tried_ ? awaiting.first_after(*last_tried_) : awaiting.front();
  for (size_t count = 0; seq && count < kFilesPerBatch; seq = awaiting.first_after(*seq)) {
    if (!catalog_.is_kept(*seq) || written.contains(*seq) || unreadable_.contains(*seq)) continue;
    chosen.insert(*seq);
    ++count;
  }
  return chosen;
}

void SumMaker::step() {
  const Duration began = catalog_.clock.uptime();
  ReadTransaction choosing(catalog_.index);
  const SeqSet versions = next_versions();
  if (versions.empty()) {
    last_tried_.reset();
    if (!(catalog_.sums.awaiting() - unreadable_).empty()) worker_.schedule(kChoreDelay);
    return;
  }
  choosing.end();

  std::vector<Hashed> batch;
  uint64_t bytes = 0;
  for (const LedgerRow& row : first_ledger_rows(catalog_, versions)) {
    if (bytes >= kBytesPerBatch || worker_.stopping()) break;
    last_tried_ = row.seq;
    bytes += row.size;
    if (auto hashed = hash(row)) batch.push_back(std::move(*hashed));
  }
  if (!batch.empty()) store(batch);
  worker_.schedule(catalog_.clock.uptime() - began);  // leaves the disk to clients half of the time
}

std::optional<SumMaker::Hashed> SumMaker::hash(const LedgerRow& row) try {
  const LoosePath where{row.location.place, path_or_empty(catalog_, row.name)};
  const File file = registry_.contents.loose.open_stored(where);
  // Whoever has the other name may change it, and that is no damage.
  if (file.stat().st_nlink > 1) return Hashed{row.seq};
  ChunkSums sums;
  scan_file(file, {.range = {0, row.size}}, [&](uint64_t offset, std::string_view bytes) {
    if (worker_.stopping()) fail(ECANCELED, "the store is closing");
    sums.add(offset, bytes);
  });
  sums.reinstate(registry_.contents.damage.failed_sum_of(where.path, row.location), row.size);
  registry_.contents.loose.mark_unsynced(where);
  return Hashed{row.seq, std::move(sums)};
} catch (const Error& error) {
  if (error.code() == ECANCELED || Contents::is_exhaustion(error.code())) return std::nullopt;
  registry_.contents.stop_if_disk_is_gone(error.what());
  if (report_flaw(registry_, row, Flaw::of(row.seq, error))) unreadable_.insert(row.seq);
  return std::nullopt;
}

void SumMaker::store(const std::vector<Hashed>& batch) {
  // Sums that outlasted their bytes in a power cut would condemn the bytes from before.
  health_.vital([&] { registry_.contents.loose.sync(); });
  const WriteTransaction transaction(catalog_.index);
  // A writer that came meanwhile is still there, or has made a new version.
  const SeqSet written = registry_.versions_open_for_writing();
  for (const auto& [seq, sums] : batch) {
    if (!catalog_.is_kept(seq) || written.contains(seq)) continue;
    if (sums) {
      catalog_.sums.put(seq, *sums);
    } else {
      catalog_.sums.forget(SeqSet(seq));
    }
  }
}

}  // namespace piecefs
