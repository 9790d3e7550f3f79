#include "fs/store/collect/reclaimer.h"

#include <algorithm>

#include "fs/store/collect/ledger_scan.h"

namespace piecefs {
namespace {

constexpr uint64_t kReclaimBatch = 32768;
// Each may take a directory with it.
constexpr size_t kForgottenPerChange = 1024;
constexpr Duration kFirstRetryDelay = std::chrono::seconds(2);
constexpr Duration kLongestRetryDelay = std::chrono::minutes(10);
constexpr const char* kDeletedPieces = "(deleted pieces)";
// Punching holds a pack's lock, so one call must stay short.
constexpr uint64_t kLongestPunchBlocks = 64 * kMiB / kBlockBytes;

}  // namespace

// Records that lie end to end, and go with one call.
struct Reclaimer::Holes {
  uint64_t address = 0;
  uint64_t blocks = 0;
  std::vector<Seq> seqs;
};

struct Reclaimer::Doomed {
  std::vector<Holes> packed;
  std::vector<LedgerRow> loose;
  std::vector<FreedVersion> all;
};

bool Reclaimer::run() {
  if (stuck_.empty()) retry_delay_ = kFirstRetryDelay;
  if (catalog_.clock.uptime() >= retry_stuck_at_) {
    // Soon at first: a hole may have failed for want of the room that the others have made since.
    if (!stuck_.empty()) retry_delay_ = std::min(2 * retry_delay_, kLongestRetryDelay);
    stuck_ = {};
  }
  ReadTransaction reading(catalog_.index);
  SeqSet dead = catalog_.freeing() - registry_.open_versions() - stuck_;
  reading.end();
  LooseFiles& loose = registry_.contents.loose;
  if (dead.empty() && !loose.notes.has_settled()) return false;
  loose.notes.clear_settled([&] { catalog_.index.checkpoint(); });
  const bool any = !dead.empty();
  while (!dead.empty() && !worker_.stopping()) free_batch(dead.take_front(kReclaimBatch));
  registry_.space.adjust_ballast();
  return any;
}

Reclaimer::Doomed Reclaimer::locate(const SeqSet& batch) {
  Doomed doomed;
  doomed.all.reserve(batch.count());
  visit_ledger(catalog_, batch, [&](const LedgerBlock& block, size_t row) {
    doomed.all.push_back(
        {block.seq(row), block.ids()[row], block.directory(row), block.uploaded(row)});
    const Location location = block.location(row);
    if (location.loose()) return doomed.loose.push_back(block.row(row));
    std::vector<Holes>& holes = doomed.packed;
    if (holes.empty() || holes.back().address + holes.back().blocks != location.place ||
        location.place % kPackBlocks == 0 || holes.back().blocks >= kLongestPunchBlocks) {
      holes.push_back({location.place});
    }
    holes.back().blocks += record_blocks(location.header_bytes, block.bytes(row));
    holes.back().seqs.push_back(block.seq(row));
  });
  std::ranges::stable_sort(doomed.loose, {},
                           [](const LedgerRow& row) { return row.name.directory; });
  return doomed;
}

LoosePath Reclaimer::file_of(const LedgerRow& row) {
  catalog_.directories.warm(row.name.directory);
  const ReadTransaction transaction(catalog_.index);
  return {row.location.place, catalog_.directories.path_of(row.name)};
}

void Reclaimer::free_batch(SeqSet batch) {
  {
    const ReadTransaction transaction(catalog_.index);
    batch -= registry_.open_versions();
    registry_.reclaiming = batch;
  }
  Doomed doomed = locate(batch);
  Contents& contents = registry_.contents;
  SeqSet freed;
  std::map<uint64_t, uint64_t> address_by_pack;
  for (const Holes& holes : doomed.packed) {
    attempt(
        holes.seqs, kDeletedPieces, [&] { contents.packs.punch(holes.address, holes.blocks); },
        freed);
    address_by_pack[holes.address / kPackBlocks] = holes.address;
  }
  std::map<std::pair<uint64_t, DirectoryId>, LoosePath> file_by_directory;
  for (const LedgerRow& row : doomed.loose) {
    const LoosePath file = file_of(row);
    attempt({row.seq}, file.path, [&] { contents.loose.remove_and_hold_path(file); }, freed);
    file_by_directory[{file.slot, row.name.directory}] = file;
  }
  for (const auto& entry : file_by_directory) {
    const LoosePath& file = entry.second;
    contents.tolerating(file.path, [&] { contents.loose.remove_empty_directories(file); });
  }

  health_.vital([&] { contents.sync(); });
  forget(std::move(doomed.all), freed);
  if (!doomed.loose.empty()) catalog_.index.sync();
  contents.loose.release_paths();
  for (const auto& entry : address_by_pack) {
    contents.tolerating(kDeletedPieces, [&] { contents.packs.remove_if_empty(entry.second); });
  }
}

void Reclaimer::forget(std::vector<FreedVersion> versions, const SeqSet& freed) {
  std::erase_if(versions,
                [&](const FreedVersion& version) { return !freed.contains(version.seq); });
  for (std::span rest(versions); !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kForgottenPerChange));
    rest = rest.subspan(some.size());
    SeqSet seqs;
    for (const FreedVersion& version : some) seqs.insert(version.seq);
    log_expiries(some);
    const std::lock_guard no_rename(registry_.directory_rename_mutex);
    DirectoryPruning pruning(registry_, layout_, some);
    const WriteTransaction transaction(catalog_.index);
    catalog_.reclaimed(seqs);
    pruning.apply();
  }
  const ReadTransaction transaction(catalog_.index);
  registry_.reclaiming = {};
}

void Reclaimer::log_expiries(std::span<const FreedVersion> versions) {
  std::vector<uint64_t> keys;
  keys.reserve(versions.size());  // the departures point into it
  std::map<std::pair<uint64_t, uint64_t>, std::vector<Departure>> by_namespace_and_sweep;
  const Corrections corrections = catalog_.timeline.corrections();
  const Time now = catalog_.clock.now();
  ReadTransaction reading(catalog_.index);
  for (const FreedVersion& version : versions) {
    if (!catalog_.expired().contains(version.seq)) continue;
    const uint64_t sweep = catalog_.sweep_that_expired(version.seq);
    const uint64_t& key = keys.emplace_back(checksum(bytes_of(version.id)));
    by_namespace_and_sweep[{namespace_number(version.seq), sweep}].push_back(
        {bytes_of(key), corrections.apply(version.uploaded), now, sweep});
  }
  reading.end();
  for (const auto& [group, departures] : by_namespace_and_sweep) {
    ReadTransaction naming(catalog_.index);
    const std::string name = catalog_.namespace_with(first_seq(group.first)).name;
    naming.end();
    catalog_.expiries.add(name, departures);
  }
}

void Reclaimer::attempt(const std::vector<Seq>& seqs, const std::string& path,
                        const std::function<void()>& action, SeqSet& freed) {
  if (worker_.stopping()) return;
  const bool done = registry_.contents.tolerating(path, action);
  for (const Seq seq : seqs) (done ? freed : stuck_).insert(seq);
  if (!done) retry_stuck_at_ = catalog_.clock.uptime() + retry_delay_;
}

}  // namespace piecefs
