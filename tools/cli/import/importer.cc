#include "tools/cli/import/importer.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "gc/storj_piece.h"
#include "gc/support/log.h"
#include "tools/cli/import/bookmarks.h"
#include "tools/cli/import/hashstore.h"
#include "tools/cli/import/intake.h"

namespace piecefs {
namespace {

constexpr const char* kImportTask = "import-hashstore";
// The store's directory for an import, and the files in it.
constexpr const char* kStateDirectory = "import";
constexpr const char* kSourceFile = "source";
constexpr const char* kDeletingFile = "deleting";
constexpr std::string_view kCopyPrefix = "copy-";

constexpr int64_t kStorjTrashDays = 7;
constexpr uint64_t kLargestPieceBytes = 64 * kMiB;  // Storj's largest has 2.3 MB
// Logs and packs may share a hard disk, which then seeks between them only this often.
constexpr uint64_t kReadAheadBytes = 16 * kMiB;

Time start_of_day(int64_t day) { return from_timespec({.tv_sec = day * 24 * 60 * 60}); }
Time end_of_day(int64_t day) { return start_of_day(day + 1) - Duration(1); }

// The latest that it can have been. The node has stopped, so for a piece of today that is now.
Time upload_time(int64_t day, Time now) {
  return now >= start_of_day(day) ? std::min(now, start_of_day(day + 1)) : start_of_day(day + 1);
}

// One store of one satellite, and how far it has come.
struct Source {
  const Satellite& satellite;
  const LogStore& store;
  Bookmarks finished;
  HashTable::Logs waiting;
};

// Only a table that is aside stays as it is. A node may run on any other, and its bookmarks must
// then count for nothing.
std::string bookmarks_name(const Satellite& satellite, const HashTable& table) {
  const std::string name = fmt::format("{}-{:016x}", satellite.id, table.fingerprint());
  if (satellite.aside()) return "move-" + name;
  return fmt::format("{}{}-{}", kCopyPrefix, name, satellite.restore_day.value_or(0));
}

// Fills `bytes` as a .sj1 file, or says why it cannot.
std::optional<std::string> read_piece(const File& log, const TableRecord& record,
                                      std::string& bytes) {
  if (!log) return "its log is missing";
  if (record.length < kStorjHeaderBytes || record.length > kLargestPieceBytes) {
    return fmt::format("no piece is {} bytes long", record.length);
  }
  // In a log the header follows the content.
  const size_t content_bytes = record.length - kStorjHeaderBytes;
  bytes.resize(kStorjHeaderBytes + record.length);
  try {
    if (log.read_at(record.offset, {&bytes[kStorjHeaderBytes], record.length}) != record.length) {
      return "its log is cut short";
    }
  } catch (const Error& error) {
    if (error.code() != EIO) throw;
    return error.what();
  }
  std::copy_n(&bytes[kStorjHeaderBytes + content_bytes], kStorjHeaderBytes, bytes.begin());
  bytes.resize(record.length);
  return storj_piece_defect(bytes);
}

// A log repeats each piece's record after the piece, so its end tells when it was last written.
bool is_newer_than(const File& log, const HashTable& table) {
  std::string slot(kTableSlotBytes, '\0');
  if (log.size() < slot.size()) return false;
  try {
    log.read_at(log.size() - slot.size(), slot);
  } catch (const Error& error) {
    if (error.code() != EIO) throw;
  }
  const auto last = decode_table_record(slot);
  return last && last->created_day > table.last_day();
}

class Importer {
 public:
  Importer(Store& store, const File& state, LogDeletion deletion, const ImportObserver& observer)
      : store_(store), state_(state), deletion_(deletion), observer_(observer) {}

  ImportReport run(const Hashstore& hashstore) {
    std::vector<std::vector<Source>> plan;
    for (const Satellite& satellite : hashstore.satellites()) plan.push_back(sources_of(satellite));
    for (size_t i = 0; i < plan.size(); ++i) {
      const uint64_t problems_before = report_.problems;
      for (Source& source : plan[i]) import_source(source);
      if (!may_delete(report_.problems == problems_before)) continue;
      hashstore.remove(hashstore.satellites()[i]);
      for (const Source& source : plan[i]) {
        state_.remove(bookmarks_name(source.satellite, *source.store.table));
      }
    }
    return report_;
  }

 private:
  bool may_delete(bool all_imported) const {
    return deletion_ == LogDeletion::kAll || (deletion_ == LogDeletion::kImported && all_imported);
  }

  std::vector<Source> sources_of(const Satellite& satellite) {
    std::vector<Source> sources;
    for (const LogStore& logs : satellite.stores) {
      if (!logs.table) continue;
      if (const uint64_t garbled = logs.table->garbled_slots()) {
        log(Severity::kWarning, fmt::format("{}: {} slots fail their checksum, and count as empty",
                                            logs.table->name(), garbled));
      }
      Source source{satellite, logs, {state_, bookmarks_name(satellite, *logs.table)}};
      for (const auto& [number, tally] : logs.table->logs()) {
        if (source.finished.contains(number)) {
          report_.present += tally;
        } else {
          source.waiting[number] = tally;
          total_bytes_ += tally.bytes;
        }
      }
      sources.push_back(std::move(source));
    }
    return sources;
  }

  void import_source(Source& source) {
    // The logs with nothing to import come first, because deleting them makes room.
    for (const auto& [number, path] : source.store.logs) {
      if (!source.waiting.contains(number)) import_log(source, number, {});
    }
    source.store.table->for_each_log(source.waiting, [&](uint64_t number, auto records) {
      import_log(source, number, records);
    });
  }

  void import_log(Source& source, uint64_t number, std::span<const TableRecord> records) {
    const LogStore& logs = source.store;
    const auto path = logs.logs.find(number);
    const File file =
        path == logs.logs.end() ? File() : logs.directory.open_below(path->second, O_RDONLY);
    const std::string name =
        file ? file.name() : fmt::format("log {:x} of {}", number, logs.table->name());
    const uint64_t problems_before = report_.problems;
    if (file && is_newer_than(file, *logs.table)) {
      report({"", name, "it has pieces that are newer than the table; is --tables missing?"});
    }
    import_records(source.satellite, file, name, records);
    if (!file) return;

    const bool all_imported = report_.problems == problems_before;
    if (!records.empty() && (all_imported || may_delete(all_imported))) {
      store_.index.sync();
      source.finished.add(number);
    }
    if (!may_delete(all_imported)) {
      ++report_.logs_kept;
      // The index has more use for the memory.
      posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
      return;
    }
    const auto [group, leaf] = split_path(path->second);
    const File directory = logs.directory.open_below(group, O_RDONLY | O_DIRECTORY);
    directory.remove(leaf);
    directory.sync();
    ++report_.logs_deleted;
  }

  void import_records(const Satellite& satellite, const File& file, const std::string& log_name,
                      std::span<const TableRecord> records) {
    uint64_t requested = 0;
    for (const TableRecord& record : records) {
      if (file && record.offset + record.length > requested) {
        requested = record.offset + kReadAheadBytes;
        // The kernel cuts one request down to the device's read-ahead.
        for (uint64_t at = record.offset; at < requested; at += 128 * kKiB) {
          posix_fadvise(file.descriptor(), at, 128 * kKiB, POSIX_FADV_WILLNEED);
        }
      }
      std::optional<std::string> fault = read_piece(file, record, bytes_);
      if (!fault && !import_piece(satellite, record)) {
        fault = "the store has a different live piece of that name";
      }
      if (fault) {
        report_.failed += Tally::one(record.length);
        report({satellite.namespace_name + "/" + storj_path(record.id), log_name, *fault});
      }
      observer_.progress(done_bytes_ += record.length, total_bytes_);
    }
  }

  bool import_piece(const Satellite& satellite, const TableRecord& record) {
    // The node's user owns the logs, and has to own the pieces. Only root can give files away.
    const bool root = geteuid() == 0;
    IncomingPiece piece{
        .namespace_name = satellite.namespace_name,
        .id = record.id,
        .bytes = bytes_,
        .uploaded = upload_time(record.created_day, store_.clock.now()),
        .directory = {(satellite.status.st_mode & ACCESSPERMS) | S_IRWXU,
                      root ? satellite.status.st_uid : geteuid(),
                      root ? satellite.status.st_gid : getegid(), store_.clock.now()}};
    Tally* outcome = &report_.live;
    if (record.trashed) {
      const int64_t trashed_day = record.expiry_day - kStorjTrashDays;
      if (!satellite.restore_day || trashed_day > *satellite.restore_day) {
        piece.trashed = end_of_day(trashed_day);
        outcome = &report_.trashed;
      }
    } else if (record.expiry_day != 0 && end_of_day(record.expiry_day) < store_.clock.now()) {
      // Leaving it out would let a wrong clock lose it.
      piece.trashed = end_of_day(record.expiry_day);
      outcome = &report_.expired;
    }
    const Taken taken = take_in(store_, piece);
    if (taken == Taken::kNameTaken) return false;
    *(taken == Taken::kPresent ? &report_.present : outcome) += Tally::one(record.length);
    return true;
  }

  void report(const ImportProblem& problem) {
    ++report_.problems;
    observer_.problem(problem);
  }

  Store& store_;
  const File& state_;
  const LogDeletion deletion_;
  const ImportObserver& observer_;
  ImportReport report_;
  uint64_t done_bytes_ = 0;
  uint64_t total_bytes_ = 0;
  std::string bytes_;  // the piece at hand
};

// Takes a node's storage directory as well as the hashstore/ in it.
File open_tree(const std::string& path) {
  File directory = File::open(path, O_RDONLY | O_DIRECTORY);
  File below = directory.find_below("hashstore", O_RDONLY | O_DIRECTORY);
  return below ? std::move(below) : std::move(directory);
}

File open_logs(const ImportOptions& options, const Layout& layout) {
  if (!options.directory.empty()) return open_tree(options.directory);
  File own = layout.files.find_below("hashstore", O_RDONLY | O_DIRECTORY);
  if (!own) fail(ENOENT, "{} has no hashstore/ of its own; say where it is", options.store);
  return own;
}

// Where the unfinished import reads from, if there is one.
std::optional<std::string> unfinished_source(const Layout& layout) {
  if (!layout.root.find_below("task", O_PATH)) return std::nullopt;
  return layout.root.make_directories(kStateDirectory)
      .open_below(kSourceFile, O_RDONLY)
      .read_all(kMiB);
}

// Once the store is mounted, the bookmarks of a copy no longer say what it holds.
void end_import(const Layout& layout) {
  const File state = layout.root.make_directories(kStateDirectory);
  for (const DirectoryEntry& entry : state.list()) {
    if (entry.name.starts_with(kCopyPrefix)) state.remove(entry.name);
  }
  state.sync();
  layout.end_task();
  state.remove(kSourceFile);
  state.remove(kDeletingFile);
  unlinkat(layout.root.descriptor(), kStateDirectory, AT_REMOVEDIR);
}

}  // namespace

ImportReport import_hashstore(const ImportOptions& options, const Clock& clock,
                              const ImportObserver& observer) {
  Store store(options.store, Settings::for_task(kImportTask), clock);
  File logs = open_logs(options, store.layout);
  const std::string source = std::filesystem::read_symlink(logs.proc_path());
  Hashstore hashstore(std::move(logs), options.tables.empty() ? File() : open_tree(options.tables));

  const auto& satellites = hashstore.satellites();
  const bool any_aside = std::any_of(satellites.begin(), satellites.end(),
                                     [](const Satellite& satellite) { return satellite.aside(); });
  const auto unfinished = unfinished_source(store.layout);
  // A hashstore that is partly aside is known by that, even if its disk has a new mount point.
  if (unfinished && unfinished != source && !any_aside) {
    fail(EBUSY, "the import from {} has not finished; run it again, or --abandon it", *unfinished);
  }
  if (!unfinished && satellites.empty()) {
    fail(ENOENT, "{} is not a hashstore, or is empty: it has no satellite's directory", source);
  }

  const File state = store.layout.root.make_directories(kStateDirectory);
  replace_file(state, kSourceFile, source);
  if (!unfinished) state.remove(kDeletingFile);
  if (options.deletion != LogDeletion::kNone) replace_file(state, kDeletingFile, "");
  store.layout.begin_task(kImportTask);
  if (options.deletion != LogDeletion::kNone) hashstore.move_aside();
  try {
    const ImportReport report = Importer(store, state, options.deletion, observer).run(hashstore);
    store.close();
    end_import(store.layout);
    return report;
  } catch (const Error& error) {
    if (error.code() != ENOSPC) throw;
    fail(ENOSPC, "{}. Nothing is lost: free some space{} and run the import again", error.what(),
         options.deletion == LogDeletion::kNone ? ", or add --delete-logs," : "");
  }
}

void abandon_import(const std::string& store) {
  const Layout layout(store, kImportTask);
  const auto source = unfinished_source(layout);
  if (!source) fail(EINVAL, "{} has no unfinished import", store);
  if (layout.root.make_directories(kStateDirectory).find_below(kDeletingFile, O_PATH)) {
    fail(EBUSY, "the import from {} deletes logs, so a node would miss pieces until it finishes",
         *source);
  }
  end_import(layout);
}

}  // namespace piecefs
