// What the checks of one verification share.
//
// Clients may change the store all the while, so the checks work from the versions that it had at
// the start.
#pragma once

#include "fs/admin/repair/verdict.h"
#include "fs/store/scrub/flaws.h"

namespace piecefs {

// One part of a verification. It holds no lock and no snapshot between steps.
class Check {
 public:
  virtual ~Check() = default;
  // Does a little more. Returns false once there is no more to do.
  virtual bool step() = 0;
};

class Audit {
 public:
  // About as much content as one step reads.
  static constexpr uint64_t kStepBytes = 64 * kMiB;

  Audit(Registry& store_registry, const Layout& store_layout, bool is_mounted);

  // The store remembers these until they are mended.
  void report(DamageKind kind, std::string place, std::string cause);
  // It remembers a leak only if that may be a piece, as nothing mends any other.
  void report_leak(std::string place, uint64_t bytes, std::string_view what, bool may_be_piece);
  // Reports it unless the version is gone by now, or is being written.
  void confirm(const Flaw& flaw) OUTSIDE_TRANSACTION;

  uint64_t current_pack_tail() const;
  // Call after a check of everything, which has found again whatever is not mended.
  void forget_earlier_damage();

  Registry& registry;
  Catalog& catalog;
  const Layout& layout;
  const bool mounted;
  const uint64_t pack_tail;  // at the start, so every record below it is in the sets below or gone

  // The index's check fills these in for the others.
  SeqSet kept;
  SeqSet kept_loose;
  std::map<uint64_t, SeqSet> unreclaimed_by_pack;

  VerifyStep outcome;

 private:
  void wait_for_uploader(Seq seq);

  const uint64_t last_earlier_sighting_;
};

DamageKind kind_of(const Flaw& flaw);

}  // namespace piecefs
