#include "fs/store/pieces/indexer.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "fs/store/catalog/adopted.h"
#include "fs/store/pieces/pieces.h"
#include "util/directory.h"
#include "util/log.h"

namespace piecefs {
namespace {

// One change of the index, which holds its lock for a millisecond or two.
constexpr size_t kEntriesPerChange = 256;
// The worker commits these itself, long before uploads would have to wait for a checkpoint.
constexpr size_t kPiecesPerCheckpoint = 32768;
constexpr uint64_t kLeastFreeBytes = 2 * kMiB;
constexpr Duration kIndexRetryDelay = std::chrono::minutes(10);

bool has_unindexed(Catalog& catalog) {
  const ReadTransaction transaction(catalog.index);
  return !catalog.directories.unindexed().empty();
}

// The index has the mode that clients see. Whatever that is, the daemon must be able to free files.
void keep_changeable(const File& directory) {
  if (geteuid() == 0) return;
  const mode_t mode = directory.stat().st_mode & ALLPERMS;
  if ((~mode & S_IRWXU) != 0) fchmod(directory.descriptor(), mode | S_IRWXU);
}

}  // namespace

struct Indexer::Source {
  DirectoryId id = 0;
  std::string day;    // empty in blobs/
  std::string shown;  // its path below files/
  LoosePath place;    // the path ends in a slash unless it is empty
  File directory;     // empty if it is not on the disk
  bool had_others = false;
  std::optional<Error> failure;  // of one entry, which must not keep the rest out
};

Indexer::Indexer(Registry& registry, Health& health, const Layout& layout)
    : registry_(registry),
      catalog_(registry.catalog),
      health_(health),
      layout_(layout),
      unfinished_(has_unindexed(catalog_)),
      busy_(unfinished_.load()) {}

void Indexer::start(std::function<void()> on_rest) {
  if (!unfinished_) return;
  worker_.start([this, on_rest = std::move(on_rest)] {
    try {
      index_marked(Pace::kBackground);
      if (worker_.stopping()) return;
      unfinished_ = has_unindexed(catalog_);
    } catch (const Error& error) {
      health_.report(fmt::format("indexing the adopted pieces has paused: {}", error.what()));
    }
    if (unfinished_) worker_.schedule(kIndexRetryDelay);
    if (!unfinished_) log(Severity::kInfo, "every adopted piece is indexed");
    busy_ = false;
    on_rest();
  });
  worker_.schedule();
}

void Indexer::index_trash() {
  if (unfinished_) index_marked(Pace::kAtOnce);
}

void Indexer::index_marked(Pace pace) {
  // Ids follow the order of discovery, and so of inodes. The trash comes last: a trashed piece is
  // cheaper to index once its live namesake would be known.
  for (const bool trash : {false, true}) {
    if (!trash && pace == Pace::kAtOnce) continue;
    for (DirectoryId id = 0; !worker_.stopping();) {
      id = next_marked(id, trash);
      if (id == 0) break;
      try {
        index_all(id, pace);
      } catch (const Error& error) {
        if (error.code() == ENOSPC) throw;
        log(Severity::kWarning, fmt::format("not indexed: {}", error.what()));
      }
    }
  }
}

DirectoryId Indexer::next_marked(DirectoryId after, bool in_trash) {
  Directories& directories = catalog_.directories;
  while (true) {
    const ReadTransaction transaction(catalog_.index);
    const std::optional<DirectoryId> next = directories.unindexed().first_after(after);
    if (!next) return 0;
    const Directory* marked = directories.find(*next);
    if (marked != nullptr && directories.in_trash(*marked) == in_trash) return *next;
    after = *next;
  }
}

std::optional<Indexer::Source> Indexer::locate(DirectoryId directory) {
  const ReadTransaction transaction(catalog_.index);
  Directories& directories = catalog_.directories;
  const Directory* found = directories.find(directory);
  if (found == nullptr || !found->unindexed) return std::nullopt;
  Source made{directory};
  Route route = directories.route_to(*found);
  const bool in_trash = directories.in_trash(*found);
  made.shown = in_trash ? ".trash" : "blobs";
  for (const std::string_view step : route) made.shown.append("/").append(step);
  if (in_trash) {
    made.day = route.at(1);
    route.erase(route.begin() + 1);
  }
  made.place.slot = home_slot(made.day);
  for (const std::string_view step : route) made.place.path.append(step).append("/");
  return made;
}

std::optional<Indexer::Source> Indexer::open_source(DirectoryId directory) {
  if (!unfinished_) return std::nullopt;
  std::optional<Source> source = locate(directory);
  if (!source) return source;
  Contents& contents = registry_.contents;
  source->directory =
      contents.guarded([&] { return source->place.path; },
                       [&] { return contents.loose.find(source->place, kListable); });
  if (source->directory) keep_changeable(source->directory);
  return source;
}

void Indexer::index_name(const PieceName& name) {
  auto source = open_source(name.directory);
  if (!source || !source->directory) return;
  const DirectoryEntry entry{name.leaf};
  index_entries(*source, {&entry, 1});
  if (source->failure) throw Error(*source->failure);
}

bool Indexer::index_directory(DirectoryId directory) { return index_all(directory, Pace::kAtOnce); }

bool Indexer::index_all(DirectoryId directory, Pace pace) {
  auto source = open_source(directory);
  if (!source) return false;
  std::vector<DirectoryEntry> entries;
  const auto list = [&] {
    try {
      if (source->directory) entries = source->directory.list();
    } catch (const Error& error) {
      // Freeing its last file removes a directory.
      if (error.code() != ENOENT || source->directory.stat().st_nlink > 0) throw;
    }
  };
  registry_.contents.guarded([&] { return source->place.path; }, list);
  // A hard disk then reads the inode table in one direction.
  std::ranges::sort(entries, {}, &DirectoryEntry::inode);
  for (std::span rest(entries); !rest.empty();) {
    const auto batch = rest.first(std::min(rest.size(), kEntriesPerChange));
    if (pace == Pace::kBackground) {
      if (worker_.stopping()) return false;
      make_room(batch.size());
    }
    index_entries(*source, batch);
    rest = rest.subspan(batch.size());
  }
  if (source->failure) throw Error(*source->failure);
  {
    const WriteTransaction transaction(catalog_.index);
    Directory* found = catalog_.directories.find(directory);
    if (found != nullptr) catalog_.directories.mark_unindexed(*found, false);
  }
  return source->had_others;
}

void Indexer::make_room(size_t pieces) {
  const auto has_room = [&] {
    return available_bytes(layout_.index) >=
           kLeastFreeBytes + (uncommitted_ + pieces) * kIndexBytesPerPiece;
  };
  if (uncommitted_ >= kPiecesPerCheckpoint || !has_room()) {
    catalog_.index.checkpoint();
    uncommitted_ = 0;
    if (!has_room()) fail(ENOSPC, "the index's disk is full");
  }
  uncommitted_ += pieces;
}

void Indexer::index_entries(Source& source, std::span<const DirectoryEntry> entries) {
  // Everything that record() needs is read from the disk here, without the lock.
  std::vector<std::string> names;
  std::optional<DirectoryId> twin;
  for (const DirectoryEntry& entry : entries) {
    const auto prepare = [&] {
      const auto status = examine(source.directory, entry.name);
      if (!status) return;
      const bool piece = S_ISREG(status->st_mode) && source.id != kBlobsRoot;
      if (!piece && !S_ISDIR(status->st_mode)) return move_to_others(source, entry.name);
      if (piece && !twin) twin = index_twin(source);
      if (piece && !source.day.empty()) index_name({*twin, entry.name});
      if (piece) catalog_.warm({*twin, entry.name});
      names.push_back(entry.name);
    };
    try {
      registry_.contents.guarded([&] { return source.place.path + entry.name; }, prepare);
    } catch (const Error& error) {
      source.failure = error;
    }
  }
  if (names.empty()) return;
  const WriteTransaction transaction(catalog_.index);
  record(source, names);
}

void Indexer::move_to_others(Source& source, const std::string& name) {
  const std::lock_guard lock(others_mutex_);
  source.had_others = true;
  if (!examine(source.directory, name)) return;
  const File others = layout_.files.make_directories(source.shown);
  move_entry(source.directory, name, others, name);
  others.sync();
}

// Gives the directory of blobs/ that the source's pieces hang on, or 0 if there is none yet.
DirectoryId Indexer::index_twin(const Source& source) {
  if (source.day.empty()) return source.id;
  DirectoryId at = kBlobsRoot;
  for (const auto& step : std::filesystem::path(source.place.path).parent_path()) {
    index_name({at, step});
    const ReadTransaction transaction(catalog_.index);
    const Directory* found = catalog_.directories.follow(at, {step.native()});
    at = found != nullptr ? found->id : 0;
  }
  return at;
}

void Indexer::record(const Source& source, const std::vector<std::string>& names) {
  Directories& directories = catalog_.directories;
  Directory* directory = directories.find(source.id);
  if (directory == nullptr || !directory->unindexed) return;
  // Since the first look, a file may have been indexed, deleted and freed. A version owns its file
  // until that is gone, so only a look under the lock tells such a file from a new one.
  std::vector<std::optional<struct stat>> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(examine(source.directory, name));

  std::vector<NamedVersion> pieces;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!found[i]) continue;
    if (S_ISDIR(found[i]->st_mode)) {
      if (directories.child(*directory, names[i]) != nullptr) continue;
      if (source.id == kBlobsRoot) catalog_.ensure_namespace(names[i]);
      directories.make(*directory, names[i], attributes_of(*found[i]));
      continue;
    }
    const DirectoryId twin = !pieces.empty()      ? pieces.back().name.directory
                             : source.day.empty() ? source.id
                                                  : make_twin(source).id;
    PieceName name{twin, names[i]};
    if (std::ranges::contains(registry_.slots_of(name), source.place.slot)) continue;
    Version version = version_of_file(catalog_.clock, *found[i], source.place.slot);
    version.uploaded = upload_time_from(version.attributes.mtime);
    if (!is_storj_piece(source.place.path + name.leaf)) {
      version.uploaded = std::max(version.uploaded, from_timespec(found[i]->st_ctim));
    }
    pieces.push_back({std::move(name), version});
  }
  if (!pieces.empty()) record_pieces(source, std::move(pieces));
}

// Where only the trash has a directory, its twin is hidden, as if a client had removed it.
Directory& Indexer::make_twin(const Source& source) {
  Directories& directories = catalog_.directories;
  return directories.make_hidden(PiecePath(source.place.path).route,
                                 directories.find(source.id)->attributes);
}

void Indexer::record_pieces(const Source& source, std::vector<NamedVersion> pieces) {
  std::vector<const NamedVersion*> namesakes;
  for (const NamedVersion& piece : pieces) {
    const bool shared = registry_.is_taken(piece.name) ||
                        (!source.day.empty() && !catalog_.versions_of(piece.name).empty());
    if (shared) namesakes.push_back(&piece);
  }
  const Selection added = catalog_.add_all(pieces);
  if (source.day.empty()) {
    // Every use of a name indexes it first, so only damage leads here. The file is kept for now.
    for (const NamedVersion* piece : namesakes) {
      catalog_.trash_renamed(piece->name, piece->version, format_day(catalog_.clock.now()));
    }
    return;
  }

  const DirectoryId twin = pieces.front().name.directory;
  Sweep& sweep = adopted_sweep(catalog_, catalog_.namespace_of(twin).name, source.day);
  sweep.findings.trashed += added.tally;
  catalog_.trash(added, sweep);
  const bool hidden = catalog_.directories.find(twin)->hidden;
  for (const NamedVersion& piece : pieces) {
    if (hidden || std::ranges::contains(namesakes, &piece)) catalog_.contest({piece.version});
  }
}

Sweep& adopted_sweep(Catalog& catalog, const std::string& namespace_name, const std::string& day) {
  Sweep& sweep = catalog.sweeps.of_renames(namespace_name, day);
  // The day's last piece gets the whole retention.
  const Time day_end = parse_time(day) + std::chrono::days(1) - Duration(1);
  if (sweep.swept_at != Time()) return sweep;
  sweep.swept_at = std::min(day_end, catalog.clock.now());
  sweep.grace = std::min<Duration>(day_end - sweep.swept_at, std::chrono::days(1));
  catalog.sweeps.save(sweep);
  return sweep;
}

}  // namespace piecefs
