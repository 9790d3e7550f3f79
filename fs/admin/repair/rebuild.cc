#include "fs/admin/repair/rebuild.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "fs/admin/repair/bare_store.h"
#include "fs/admin/repair/name_writer.h"
#include "fs/store/codec.h"
#include "fs/store/content/file_scan.h"
#include "fs/store/content/pack_walk.h"
#include "util/tree_walk.h"

namespace piecefs {
namespace {

namespace stdfs = std::filesystem;

constexpr const char* kRebuildTask = "rebuild";
constexpr std::array kIndexFiles{"data.mdb", "lock.mdb", "journal-0", "journal-1"};
// Several of the largest records.
constexpr uint64_t kBlocksThatDeny = 4096;

// The index's directory may be lost too, or its whole disk replaced.
void make_index_directory(const stdfs::path& root) {
  struct stat format{};
  // Opening the store explains either refusal.
  if (stat((root / "format").c_str(), &format) < 0 || format.st_uid != geteuid()) return;
  const stdfs::path index = root / "index";
  const stdfs::path target = stdfs::is_symlink(index) ? root / stdfs::read_symlink(index) : index;
  if (stdfs::create_directories(target)) stdfs::permissions(target, stdfs::perms::owner_all);
}

std::optional<uint64_t> store_id_in_index(const File& directory) try {
  const Database database(directory);
  if (database.cut_short()) return std::nullopt;
  Database::Reader reader(database);
  const std::string key = key_in(Table::kCheckpoint);
  const auto row = reader.get(key);
  if (!row) return std::nullopt;
  // In format 1 it has no seal.
  return decode<uint64_t>(checked_value({key, *row}).value_or(*row));
} catch (const Error&) {
  return std::nullopt;
}

// Whether the packs start with blocks among which the layout's id finds no record.
bool packs_deny_store_id(const Layout& layout) {
  uint64_t debris = 0;
  for (const uint64_t number : list_packs(layout)) {
    PackWalk walk(layout, number);
    while (const auto item = walk.next()) {
      if (item->kind == PackItem::Kind::kRecord) return false;
      if (item->kind == PackItem::Kind::kDebris && ++debris == kBlocksThatDeny) return true;
    }
  }
  return debris > 0;
}

// The id in `format` has no checksum, and no record can be read without it. The index has a copy.
void mend_store_id(Layout& layout) {
  if (!packs_deny_store_id(layout)) return;
  const uint64_t written = layout.store_id;
  layout.store_id = store_id_in_index(layout.index).value_or(written);
  if (packs_deny_store_id(layout)) {
    layout.store_id = written;
  } else {
    layout.save_format();
  }
}

// Where the index has a directory of its own, another store may depend on what is there: two disks
// may have swapped places. Returns where such an index is kept.
std::optional<std::string> clear_index(const Layout& layout, bool may_be_shared) {
  const std::string name = fmt::format("foreign-{:016x}", random_number());
  const File aside = layout.index.make_directories(name);
  // Moved before it is read, so that a file that crashes LMDB cannot do so again.
  for (const char* file : kIndexFiles) {
    const int result = renameat(layout.index.descriptor(), file, aside.descriptor(), file);
    if (errno != ENOENT) check(result, "cannot remove {}/{}", layout.index.name(), file);
  }
  if (may_be_shared && store_id_in_index(aside).value_or(layout.store_id) != layout.store_id) {
    return stdfs::read_symlink(aside.proc_path());
  }
  stdfs::remove_all(stdfs::path(layout.index.proc_path()) / name);
  return std::nullopt;
}

// What is no piece lies in files/, and shows only where the index has its directory.
void show_ordinary_directories(Catalog& catalog, const Layout& layout) {
  for (const auto& [root, name] : {std::pair(kBlobsRoot, "blobs"), {kTrashRoot, ".trash"}}) {
    TreeWalk walk(layout.files, name);
    while (const auto batch = walk.next()) {
      if (batch->entries.empty()) continue;
      const WriteTransaction transaction(catalog.index);
      make_path(catalog, root, batch->path_of(""));
    }
  }
}

struct Salvaged {
  uint64_t versions = 0;
  DirectoryAges newest;
};

Salvaged write_ledger(const Layout& layout, const Clock& clock, const RebuildObserver& observer,
                      RowSorter& names) {
  BareStore store(layout, clock);
  LedgerWriter writer(store.catalog, names);
  const OnCandidate add = [&](std::string path, const Candidate& candidate) {
    writer.add(std::move(path), candidate);
  };
  // Past all that the packs have, readable or not: mounting takes debris beyond it for a crash's.
  const uint64_t pack_tail = salvage_packs(layout, observer, add);
  {
    const WriteTransaction transaction(store.index);
    store.catalog.counters.pack_tail = pack_tail;
    store.catalog.save_counters();
  }
  const auto directories = salvage_loose_files(layout, store.contents.loose, clock, observer, add);
  writer.flush();
  for (const std::string& path : directories) {
    const WriteTransaction transaction(store.index);
    make_path(store.catalog, kBlobsRoot, path);
  }
  show_ordinary_directories(store.catalog, layout);
  store.index.checkpoint();
  return {writer.count(), writer.newest()};
}

void write_names(BareStore& store, const Salvaged& found, const RebuildObserver& observer,
                 RowSorter& names) {
  NameWriter writer(store.registry, found.newest);
  uint64_t done = 0;
  names.drain([&](const Row& row) {
    writer.add(row);
    observer.on_progress(RebuildStage::kNames, ++done, found.versions);
  });
  writer.finish();
}

// These cannot wait for a mount: until they have sums, nothing would find their damage.
void keep_failed_sums(BareStore& store) {
  for (const KnownDamage& entry : store.contents.damage.entries()) {
    if (!entry.failed_sum.is_known) continue;
    ReadTransaction reading(store.index);
    const auto owner = store.catalog.owner_of(entry.path, entry.location);
    reading.end();
    if (!owner) continue;
    ChunkSums sums;
    const bool was_read = store.contents.tolerating(entry.path, [&] {
      const File file = store.contents.loose.open_stored({entry.location.place, entry.path});
      sums = sums_of_file(file, owner->size);
    });
    if (!was_read) continue;
    sums.reinstate(entry.failed_sum, owner->size);
    const WriteTransaction transaction(store.index);
    store.catalog.sums.put(owner->seq, sums);
  }
}

}  // namespace

RebuildOutcome rebuild_index(const std::string& path, const Clock& clock,
                             const RebuildObserver& observer) {
  const stdfs::path root = stdfs::path(path) / kStoreDirectory;
  make_index_directory(root);
  Layout layout(path, kRebuildTask);
  layout.index.remove("ballast");  // on a full disk, this is the room to begin
  mend_store_id(layout);
  layout.begin_task(kRebuildTask);
  layout.discard_next_index();
  layout.mark_as_current_format();
  RebuildOutcome outcome{.foreign_index = clear_index(layout, stdfs::is_symlink(root / "index"))};
  Index::create(layout);

  RowSorter names(layout.index);
  const Salvaged found = write_ledger(layout, clock, observer, names);
  BareStore store(layout, clock);
  write_names(store, found, observer, names);
  keep_failed_sums(store);

  // After a kill, what was found may not be durable yet. The notes were about the old index.
  for (const uint64_t number : list_packs(layout)) {
    store.contents.packs.mark_unsynced(number * kPackBlocks);
  }
  store.contents.sync();
  store.contents.loose.notes.clear_settled([&] { store.index.checkpoint(); });
  layout.notes.sync();
  store.contents.damage.remove_if([](const KnownDamage& entry) { return entry.path.empty(); });
  layout.end_task();

  const ReadTransaction transaction(store.index);
  for (const auto& [name, record] : store.catalog.namespaces()) outcome.live += record.live;
  for (const auto& [number, sweep] : store.catalog.sweeps.all()) {
    outcome.trashed += sweep.in_trash;
    outcome.sweeps.push_back(number);
  }
  return outcome;
}

}  // namespace piecefs
