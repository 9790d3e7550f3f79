// What a filter says about a namespace's pieces.
#pragma once

#include <cstdint>

namespace piecefs {

struct Tally {
  uint64_t pieces = 0;
  uint64_t bytes = 0;

  static Tally one(uint64_t size) { return {1, size}; }
  Tally& operator+=(const Tally& other) {
    pieces += other.pieces;
    bytes += other.bytes;
    return *this;
  }
  Tally& operator-=(const Tally& other) {
    pieces -= other.pieces;
    bytes -= other.bytes;
    return *this;
  }
  friend Tally operator+(Tally left, const Tally& right) { return left += right; }
  bool operator==(const Tally&) const = default;
};

// Each piece is counted once. Old means uploaded before the filter's date minus the margin.
struct Findings {
  Tally kept_old;      // in the filter
  Tally kept_recent;   // in the filter, and too recent to sweep anyway
  Tally spared;        // not in the filter, but too recent or open for writing
  Tally kept_by_rule;  // not in the filter, and old, but a rule keeps it
  Tally trashed;       // not in the filter, and old

  // The rule of a sweep. Returns whether the piece goes to the trash.
  bool count(bool in_filter, bool old, uint64_t size) {
    if (in_filter) {
      (old ? kept_old : kept_recent) += Tally::one(size);
      return false;
    }
    (old ? trashed : spared) += Tally::one(size);
    return old;
  }

  Tally kept() const { return kept_old + kept_recent; }
  Tally examined() const { return kept() + spared + kept_by_rule + trashed; }

  Findings& operator+=(const Findings& other) {
    kept_old += other.kept_old;
    kept_recent += other.kept_recent;
    spared += other.spared;
    kept_by_rule += other.kept_by_rule;
    trashed += other.trashed;
    return *this;
  }
};

}  // namespace piecefs
