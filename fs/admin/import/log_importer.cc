#include "fs/admin/import/log_importer.h"

#include <unistd.h>

#include <algorithm>

#include "fs/admin/import/bookmarks.h"
#include "fs/admin/import/intake.h"
#include "fs/admin/import/log_file.h"
#include "fs/admin/import/log_survey.h"
#include "util/hash.h"

namespace piecefs {
namespace {

constexpr int64_t kStorjTrashDays = 7;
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
  std::string bookmarks_name;
  Bookmarks finished;
  std::set<uint64_t> waiting;
  std::set<uint64_t> deleted;  // by this run
};

// Changes when a log grows, even if the table does not, and when the hint says otherwise of one.
uint64_t logs_fingerprint(const LogStore& store) {
  uint64_t fingerprint = checksum(store.directory.name());
  for (const auto& [number, path] : store.logs) {
    const uint64_t size = store.open_log(number).size();
    const std::string facts = fmt::format("{} {} {}", path, size, store.hint.vouches_for(number));
    fingerprint = checksum(facts, fingerprint);
  }
  return fingerprint;
}

// Only a store that is aside stays as it is. A node may run on any other, and its bookmarks must
// then count for nothing.
std::string name_bookmarks(const Satellite& satellite, const LogStore& store) {
  const std::string name = fmt::format("{}-{:016x}", satellite.id, store.table.fingerprint());
  if (satellite.aside()) return "move-" + name;
  return fmt::format("{}{}-{:016x}-{}", kCopyBookmarksPrefix, name, logs_fingerprint(store),
                     satellite.restore_day);
}

// A stray is another copy of a listed piece after a compaction, or after the node has taken the
// piece out of its trash by writing it again. Several logs are writable at once, so nothing tells
// which copy is the later, and a piece that is wrongly live only costs space.
bool may_be_revival(const TableRecord& stray, const TableRecord& listed) {
  return listed.trashed && !stray.trashed;
}

void read_ahead(const File& file, uint64_t offset) {
  // The kernel cuts one request down to the device's read-ahead.
  for (uint64_t at = offset; at < offset + kReadAheadBytes; at += 128 * kKiB) {
    posix_fadvise(file.descriptor(), at, 128 * kKiB, POSIX_FADV_WILLNEED);
  }
}

class LogImporter {
 public:
  LogImporter(Engine& store, const File& state, LogDeletion deletion,
              const ImportObserver& observer)
      : store_(store), state_(state), deletion_(deletion), observer_(observer) {}

  ImportReport run(const Hashstore& hashstore) {
    std::vector<std::vector<Source>> plan;
    for (const Satellite& satellite : hashstore.satellites()) {
      plan.emplace_back();
      for (const LogStore& logs : satellite.stores) plan.back().push_back(resume(satellite, logs));
    }
    for (size_t i = 0; i < plan.size(); ++i) {
      const uint64_t problems_before = report_.problems;
      for (Source& source : plan[i]) {
        survey_logs(source.store, source.waiting,
                    [&](const LogSurvey& survey) { import_log(source, survey); });
      }
      if (!may_delete(report_.problems == problems_before)) continue;
      hashstore.remove(hashstore.satellites()[i]);
      for (const Source& source : plan[i]) state_.remove(source.bookmarks_name);
    }
    return report_;
  }

 private:
  enum class Origin { kTable, kScan };

  bool may_delete(bool all_imported) const {
    return deletion_ == LogDeletion::kAll || (deletion_ == LogDeletion::kImported && all_imported);
  }

  Source resume(const Satellite& satellite, const LogStore& logs) {
    const std::string name = name_bookmarks(satellite, logs);
    Source source{satellite, logs, name, Bookmarks(state_, name)};
    for (const auto& [number, path] : logs.logs) {
      // The bookmarks of a store that is aside outlive a mount, which may have removed pieces.
      if (source.finished.contains(number) && !satellite.aside()) {
        ++report_.logs_kept;
      } else {
        source.waiting.insert(number);
      }
    }
    for (const auto& [number, tally] : logs.table.logs()) {
      if (!source.finished.contains(number)) source.waiting.insert(number);
      if (source.waiting.contains(number)) {
        total_bytes_ += tally.bytes;
      } else {
        report_.present += tally;
      }
    }
    return source;
  }

  void import_log(Source& source, const LogSurvey& survey) {
    const File file = source.store.open_log(survey.number);
    const std::string name =
        file ? file.name()
             : fmt::format("log {:x} of {}", survey.number, source.store.table.name());
    const uint64_t problems_before = report_.problems;
    for (const std::string& fault : survey.faults) report({"", name, fault});
    import_listed(source, file, name, survey.listed);
    import_strays(source, file, survey.strays);
    if (!file) return;

    const bool all_imported = report_.problems == problems_before;
    const bool has_pieces = !survey.listed.empty() || !survey.strays.empty();
    if (has_pieces && (all_imported || may_delete(all_imported))) store_.index.sync();
    // A bookmark says that no other log's copy of these pieces is needed.
    if (has_pieces && all_imported) source.finished.add(survey.number);
    if (may_delete(all_imported)) {
      source.store.delete_log(survey.number);
      source.deleted.insert(survey.number);
      ++report_.logs_deleted;
      return;
    }
    ++report_.logs_kept;
    // The index has more use for the memory.
    posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }

  void import_listed(const Source& source, const File& file, const std::string& log_name,
                     const std::vector<TableRecord>& records) {
    uint64_t requested_end = 0;
    for (const TableRecord& record : records) {
      if (file && record.offset + record.length > requested_end) {
        read_ahead(file, record.offset);
        requested_end = record.offset + kReadAheadBytes;
      }
      import_record(source.satellite, file, log_name, record, Origin::kTable);
    }
  }

  void import_strays(const Source& source, const File& file,
                     const std::vector<StrayPiece>& strays) {
    for (const StrayPiece& stray : strays) total_bytes_ += stray.record.length;
    // The last first, because of two copies the later counts.
    for (auto stray = strays.rbegin(); stray != strays.rend(); ++stray) {
      TableRecord record = stray->record;
      if (stray->listed && !may_be_revival(record, *stray->listed)) {
        if (is_safe(source, *stray->listed)) {
          advance(record);
          continue;
        }
        // This copy stands in for the listed one, and only the table knows the piece's state.
        record.expiry_day = stray->listed->expiry_day;
        record.trashed = stray->listed->trashed;
      }
      import_record(source.satellite, file, file.name(), record, Origin::kScan);
    }
  }

  // Whether a listed piece has been imported, or is whole in a log that stays until it has been.
  bool is_safe(const Source& source, const TableRecord& listed) {
    if (source.finished.contains(listed.log)) return true;
    if (source.deleted.contains(listed.log)) return false;
    const File file = source.store.open_log(listed.log);
    const std::optional<std::string> defect = read_log_piece(file, listed, bytes_);
    return !defect;
  }

  void import_record(const Satellite& satellite, const File& file, const std::string& log_name,
                     const TableRecord& record, Origin origin) {
    std::optional<std::string> fault = read_log_piece(file, record, bytes_);
    if (!fault) {
      const Taken taken = store_piece(satellite, record);
      if (taken == Taken::kNameTaken) fault = "the store has a different live piece of that name";
      if (taken == Taken::kStored && origin == Origin::kScan) {
        report_.recovered += Tally::one(record.length);
      }
    }
    if (fault) {
      report_.failed += Tally::one(record.length);
      report({satellite.namespace_name + "/" + storj_path(record.id), log_name, *fault});
    }
    advance(record);
  }

  // Stores the piece at hand, and counts it unless its name is taken.
  Taken store_piece(const Satellite& satellite, const TableRecord& record) {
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
      if (trashed_day > satellite.restore_day) {
        piece.trashed = end_of_day(trashed_day);
        outcome = &report_.trashed;
      }
    } else if (record.expiry_day != 0 && end_of_day(record.expiry_day) < store_.clock.now()) {
      // Leaving it out would let a wrong clock lose it.
      piece.trashed = end_of_day(record.expiry_day);
      outcome = &report_.expired;
    }
    const Taken taken = import_piece(store_, piece);
    if (taken == Taken::kStored) *outcome += Tally::one(record.length);
    if (taken == Taken::kPresent) report_.present += Tally::one(record.length);
    return taken;
  }

  void advance(const TableRecord& record) {
    done_bytes_ += record.length;
    observer_.progress(done_bytes_, total_bytes_);
  }

  void report(const ImportProblem& problem) {
    ++report_.problems;
    observer_.problem(problem);
  }

  Engine& store_;
  const File& state_;
  const LogDeletion deletion_;
  const ImportObserver& observer_;
  ImportReport report_;
  uint64_t done_bytes_ = 0;
  uint64_t total_bytes_ = 0;
  std::string bytes_;  // the piece at hand
};

}  // namespace

ImportReport import_logs(const Hashstore& hashstore, Engine& store, const File& state,
                         LogDeletion deletion, const ImportObserver& observer) {
  return LogImporter(store, state, deletion, observer).run(hashstore);
}

}  // namespace piecefs
