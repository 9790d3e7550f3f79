#include "fs/admin/repair/verifier.h"

#include <utility>

#include "fs/admin/repair/checks.h"

namespace piecefs {

Verifier::Verifier(Registry& registry, const Layout& layout, bool mounted)
    : audit_(registry, layout, mounted) {}

VerifyStep Verifier::step() {
  static constexpr std::array kChecks{check_index, check_packs, check_loose_files};
  const Duration until = system_clock().uptime() + std::chrono::milliseconds(100);
  VerifyStep& outcome = audit_.outcome;
  while (!outcome.last && system_clock().uptime() < until) {
    try {
      if (!check_) check_ = kChecks.at(checks_begun_++)(audit_);
      if (!check_->step()) check_.reset();
      outcome.last = !check_ && checks_begun_ == kChecks.size();
      if (outcome.last) audit_.forget_earlier_damage();
    } catch (const Error& error) {
      // The checks deal with unreadable content themselves, and all of them rest on the index.
      if (error.code() != EIO) throw;
      audit_.report(DamageKind::kIndex, "index", fmt::format("the check ends: {}", error.what()));
      outcome.last = true;
    }
  }
  return {outcome.last, outcome.totals, std::exchange(outcome.damage, {})};
}

}  // namespace piecefs
