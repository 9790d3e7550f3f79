#include "tests/power/inspection.h"

#include <ranges>

#include "fs/admin/repair/verification.h"

namespace piecefs {
namespace {

using BytesByPath = std::map<std::string, std::string>;

std::vector<ListedEntry> entries_of(Store& store, DirectoryId directory) {
  std::vector<ListedEntry> entries;
  const EntryLister next_batch = store.list(directory);
  for (auto batch = next_batch(); !batch.empty(); batch = next_batch()) {
    entries.insert(entries.end(), batch.begin(), batch.end());
  }
  return entries;
}

// One that cannot be read is empty, and the status says why.
std::string read_piece(Store& store, const PieceName& name) try {
  const OpenPiece piece(store.find(name).piece, false);
  std::string bytes(piece->status().size, '\0');
  bytes.resize(piece->read(0, bytes));
  return bytes;
} catch (const Error& error) {
  if (error.code() != EIO) throw;
  return "";
}

BytesByPath read_pieces(Store& store, DirectoryId top, const std::string& prefix = "") {
  BytesByPath pieces;
  for (const ListedEntry& entry : entries_of(store, top)) {
    const std::string path = prefix + entry.name;
    if (entry.is_directory()) {
      pieces.merge(read_pieces(store, entry.directory, path + "/"));
    } else {
      pieces[path] = read_piece(store, {top, entry.name});
    }
  }
  return pieces;
}

}  // namespace

Remains read_remains(Store& store, const std::string& namespace_name) {
  for (const uint64_t number : store.sweep_numbers()) {
    if (store.sweep_status(number).sweep.state != SweepState::kQueued) continue;
    store.await_sweep(number, std::chrono::minutes(1));
  }
  Remains remains;
  if (const auto top = store.find({kBlobsRoot, namespace_name}).directory) {
    remains.live = read_pieces(store, *top);
    for (const ListedEntry& entry : entries_of(store, *top)) remains.directories.insert(entry.name);
  }
  if (const auto days = store.find({kTrashRoot, namespace_name}).directory) {
    for (const ListedEntry& day : entries_of(store, *days)) {
      remains.trash.merge(read_pieces(store, day.directory));
    }
  }
  return remains;
}

BytesByPath read_all_pieces(Store& store) {
  BytesByPath pieces = read_pieces(store, kBlobsRoot, "blobs/");
  pieces.merge(read_pieces(store, kTrashRoot, ".trash/"));
  return pieces;
}

std::vector<std::string> find_damage(Store& store) {
  std::vector<std::string> found;
  const Statistics statistics = store.statistics();
  found.append_range(statistics.damage | std::views::transform(&DamageStatus::description));
  found.append_range(statistics.problems.latest);

  const Verification next_step = verify_open_store(store);
  for (VerifyStep step; !step.last;) {
    step = next_step();
    for (const Damage& damage : step.damage) found.push_back(damage.place + ": " + damage.cause);
  }
  return found;
}

}  // namespace piecefs
