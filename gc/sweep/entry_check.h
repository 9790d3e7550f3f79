// Whether every entry of a list names a piece. One that does not may be a wrong spelling of a piece
// that the sweep takes.
#pragma once

#include "gc/filter/entry_count.h"

namespace piecefs {

struct EntryCheck {
  bool is_made = false;  // Storj's filters do not say how many entries they have
  uint64_t entries = 0;
  uint64_t missing = 0;         // the best estimate
  uint64_t surely_missing = 0;  // whatever luck the false positives had
  uint64_t allowed_missing = 0;
  bool shows_each = false;  // even a single one

  bool fails() const { return surely_missing > allowed_missing; }
  void fields(auto& visit) {
    visit(is_made, entries, missing, surely_missing, allowed_missing, shows_each);
  }
};

// Of the ids that an entry could name, the filter contains `matched` and lacks about `unmatched`.
// Leaves `allowed_missing` to the caller.
EntryCheck check_entries(const EntryCount& entries, const EntryCount& matched, uint64_t unmatched,
                         double false_positive_rate);

}  // namespace piecefs
