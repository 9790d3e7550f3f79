#include "fs/admin/repair/audit.h"

#include <thread>

namespace piecefs {

Audit::Audit(Registry& store_registry, const Layout& store_layout, bool is_mounted)
    : registry(store_registry),
      catalog(store_registry.catalog),
      layout(store_layout),
      mounted(is_mounted),
      pack_tail(current_pack_tail()),
      last_earlier_sighting_(mounted ? registry.contents.damage.last_sighting() : 0) {
  // What replaying the journal has just found is this verification's finding.
  for (const KnownDamage& entry : registry.contents.damage.entries()) {
    if (entry.sighting <= last_earlier_sighting_) continue;
    outcome.damage.push_back({DamageKind::kIndex, "index", entry.description});
  }
}

uint64_t Audit::current_pack_tail() const {
  const ReadTransaction transaction(catalog.index);
  return catalog.counters.pack_tail;
}

void Audit::report(DamageKind kind, std::string place, std::string cause) {
  registry.contents.remember({.description = fmt::format("{}: {}", place, cause)});
  outcome.damage.push_back({kind, std::move(place), std::move(cause)});
}

void Audit::report_leak(std::string place, uint64_t bytes, std::string_view what,
                        bool may_be_piece) {
  outcome.totals.leaked_bytes += bytes;
  std::string cause = fmt::format("no piece owns {}, {}", what, format_size(bytes));
  if (may_be_piece) return report(DamageKind::kLeak, std::move(place), std::move(cause));
  outcome.damage.push_back({DamageKind::kLeak, std::move(place), std::move(cause)});
}

void Audit::forget_earlier_damage() {
  registry.contents.damage.remove_if([&](const KnownDamage& entry) {
    using enum KnownDamage::Kind;
    return (entry.kind == kPiece || entry.kind == kOther) &&
           entry.sighting <= last_earlier_sighting_;
  });
}

void Audit::wait_for_uploader(Seq seq) {
  // A node closes a cancelled upload without its header, and only then deletes it.
  constexpr Duration kGrace = std::chrono::seconds(2);
  ReadTransaction transaction(catalog.index);
  if (!catalog.is_kept(seq)) return;
  const Duration age = catalog.clock.now() - catalog.ledger.find(seq).uploaded;
  transaction.end();
  if (age >= Duration()) std::this_thread::sleep_for(kGrace - age);
}

void Audit::confirm(const Flaw& flaw) {
  if (mounted && flaw.kind == Flaw::Kind::kStorj) wait_for_uploader(flaw.seq);
  ReadTransaction transaction(catalog.index);
  if (!catalog.is_kept(flaw.seq)) return;
  const LedgerRow row = catalog.ledger.find(flaw.seq);
  transaction.end();
  if (auto place = remember_flaw(registry, row, flaw)) {
    outcome.damage.push_back({kind_of(flaw), std::move(*place), flaw.cause});
  }
}

DamageKind kind_of(const Flaw& flaw) {
  if (flaw.kind == Flaw::Kind::kIndex) return DamageKind::kIndex;
  return flaw.kind == Flaw::Kind::kStorj ? DamageKind::kStorj : DamageKind::kContent;
}

}  // namespace piecefs
