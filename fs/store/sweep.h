// What is recorded about one sweep.
#pragma once

#include <string>

#include "fs/store/names.h"
#include "gc/filter/filter_shape.h"
#include "gc/sweep/findings.h"
#include "gc/sweep/policy.h"

namespace piecefs {

// These numbers are stored.
enum class SweepState {
  kQueued = 0,
  kTrashed = 1,
  kHeld = 2,
  kRestored = 3,  // but for pieces whose names were taken, which wait for its expiry
  kExpired = 4,
  kCancelled = 5,  // while it was queued
  kRefused = 6,    // by the rule max-trash
};

struct SweepFilter {
  std::string name;
  uint64_t checksum = 0;  // of the file
  Time date;
  Duration margin{};
  double fill = 0;
  double false_positive_rate = 0;
  Seq seq_limit = 0;  // versions from here on were indexed after the filter came
  FilterShape shape;

  // For a list that was compared piece by piece, with no table.
  bool is_exact() const { return shape.table_bytes == 0; }
  Time cutoff() const { return date - margin; }
  void fields(auto& visit) {
    visit(name, checksum, date, margin, fill, false_positive_rate, seq_limit, shape.seed,
          shape.hash_count, shape.table_bytes);
  }
};

// How long a sweep's trash stays. It is fixed when the sweep runs, or for one that a command made,
// by the next writable mount.
struct Retention {
  bool fixed = false;
  Duration length{};
  // That mount expires nothing at once: whoever has adopted overdue trash may want it back.
  Duration respite = std::chrono::minutes(10);
  Time respite_start;

  static Retention of(Duration length) { return {.fixed = true, .length = length, .respite = {}}; }
  void fields(auto& visit) { visit(fixed, length, respite, respite_start); }
};

struct Sweep {
  uint64_t number = 0;
  std::string namespace_name;
  SweepState state = SweepState::kQueued;
  bool by_rename = false;  // clients moved its pieces in, and it has no filter
  SweepFilter filter;
  std::string day;  // its directory in the trash
  Time swept_at;    // the retention counts from here
  Retention retention;
  Duration grace{};  // added to the retention, as no stamp may lie in the future
  Findings findings;
  EntryCheck entries;
  Suspicion suspicion = Suspicion::kNone;
  Tally healed;       // what its filter brought back from older sweeps
  std::string cause;  // of a cancellation or a refusal, or of holding pieces that no filter took
  std::string touched_too_late;  // the last such piece, by its path below blobs/

  bool lacks_directories = false;  // of the trash, which are made after it has run

  // Where findings.trashed are now.
  Tally in_trash;
  Tally restored;
  Tally deleted;

  // The timeline's epoch at the filter's arrival. Not stored, so 0 after a remount.
  uint64_t clock_epoch = 0;

  // Held for pieces that a recovery or a rebuild did not let be live. No filter took them.
  bool sets_aside() const { return by_rename && state == SweepState::kHeld; }
  bool stands() const { return state <= SweepState::kHeld; }
  bool has_run() const { return state != SweepState::kQueued && state < SweepState::kCancelled; }
  void fields(auto& visit) {
    visit(number, namespace_name, state, by_rename, filter, day, swept_at, findings.kept_old,
          findings.kept_recent, findings.spared, findings.trashed, suspicion, healed, cause,
          in_trash, restored, deleted, grace);
    visit.if_present(retention);
    visit.if_present(lacks_directories);
    visit.if_present(entries);
    visit.if_present(findings.kept_by_rule);
    visit.if_present(touched_too_late);
  }
};

}  // namespace piecefs
