// What verifying a store finds.
#pragma once

#include <string>
#include <vector>

#include "gc/sweep/findings.h"

namespace piecefs {

enum class DamageKind {
  kIndex,    // its tables disagree with each other, or it cannot be read
  kContent,  // a piece's record or file is missing, unreadable, or not what was stored
  kStorj,    // a piece is as it was stored, as far as we can tell, but fails its own header
  kLeak,     // space that no version owns
};

struct Damage {
  DamageKind kind{};
  std::string place;  // a piece's path in the mount, or a place in .piecefs/
  std::string cause;

  void fields(auto& visit) { visit(kind, place, cause); }
};

struct VerifyTotals {
  Tally live;  // these three are recounted from the ledger
  Tally trash;
  Tally freeing;
  Tally unindexed;             // adopted pieces that the index did not have yet, so far
  uint64_t checked_bytes = 0;  // of all but the freeing, so far
  uint64_t leaked_bytes = 0;
  uint64_t named_by_hash = 0;  // adopted pieces that their names vouch for

  void fields(auto& visit) {
    visit(live, trash, freeing, unindexed, checked_bytes, leaked_bytes, named_by_hash);
  }
};

struct VerifyStep {
  bool last = false;
  VerifyTotals totals;
  std::vector<Damage> damage;  // that this step found
};

std::string encode_step(const VerifyStep& step);
VerifyStep decode_step(std::string_view bytes);

}  // namespace piecefs
