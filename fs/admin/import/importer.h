// The import of a hashstore, as a task that a store must finish before it is mounted again.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "gc/sweep/findings.h"
#include "util/clock.h"

namespace piecefs {

enum class LogDeletion {
  kNone,
  kImported,  // those whose every piece is in the store
  kAll,
};

struct ImportOptions {
  std::string store;
  std::string directory;  // empty for the store's own hashstore/
  std::string tables;     // empty if they are with the logs
  LogDeletion deletion = LogDeletion::kNone;
  bool tables_lost = false;  // logs without a table are scanned, and not refused
};

// Something that could not be imported.
struct ImportProblem {
  std::string piece;  // below blobs/; empty if it is about a whole log
  std::string log;
  std::string cause;
};

struct ImportObserver {
  std::function<void(uint64_t done_bytes, uint64_t total_bytes)> progress;
  std::function<void(const ImportProblem&)> problem;
};

// Of this run. A piece that both stores of a satellite hold counts twice.
struct ImportReport {
  Tally live;
  Tally trashed;
  Tally expired;    // past their time to live, and put in the trash
  Tally recovered;  // those of the three above that only a scan of their log found
  Tally present;    // in the store already, or brought by an earlier run
  Tally failed;
  uint64_t problems = 0;
  uint64_t logs_deleted = 0;
  uint64_t logs_kept = 0;
};

// Resumes an import that was interrupted. The store cannot be mounted until this has returned.
ImportReport import_hashstore(const ImportOptions& options, const Clock& clock,
                              const ImportObserver& observer);

// Lets the store be mounted with an import unfinished. Refuses once that has begun to delete logs.
void abandon_import(const std::string& store);

}  // namespace piecefs
