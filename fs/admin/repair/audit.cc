#include "fs/admin/repair/audit.h"

#include <thread>

#include "gc/storj_piece.h"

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
  registry.contents.damage.remove_if(
      [&](const KnownDamage& entry) { return entry.sighting <= last_earlier_sighting_; });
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

std::string Audit::path_in_mount(const LedgerRow& row) {
  if (catalog.directories.find(row.name.directory) == nullptr) return row.name.leaf;
  std::string path = catalog.directories.path_of(row.name);
  const Sweep* sweep = catalog.sweeps.holding(row.seq);
  if (sweep == nullptr) return "blobs/" + path;
  return ".trash/" + path.insert(path.find('/') + 1, sweep->day + "/");
}

void Audit::confirm(const Suspect& suspect) {
  const Seq seq = suspect.seq;
  if (mounted && suspect.kind == DamageKind::kStorj) wait_for_uploader(seq);
  ReadTransaction transaction(catalog.index);
  if (!catalog.is_kept(seq)) return;
  const LedgerRow row = catalog.ledger.find(seq);
  // A writer changes a loose file in place, and may have synced half of any piece.
  const bool may_change = suspect.kind == DamageKind::kStorj ||
                          (suspect.kind == DamageKind::kContent && row.location.loose());
  if (may_change && registry.versions_open_for_writing().contains(seq)) return;
  std::string place = path_in_mount(row);
  KnownDamage found;
  const bool has_path = catalog.directories.find(row.name.directory) != nullptr;
  if (has_path && suspect.kind != DamageKind::kIndex) {
    found = {KnownDamage::Kind::kPiece, "", catalog.directories.path_of(row.name), row.location};
  }
  transaction.end();

  found.description = fmt::format("{}: {}", place, suspect.cause);
  registry.contents.remember(std::move(found));
  outcome.damage.push_back({suspect.kind, std::move(place), suspect.cause});
}

std::optional<Suspect> check_storj_piece(Seq seq, std::string_view path, std::string_view content) {
  if (!has_storj_header(path.substr(path.find('/') + 1))) return std::nullopt;
  const auto defect = storj_piece_defect(content);
  return defect ? std::optional(Suspect{seq, DamageKind::kStorj, *defect}) : std::nullopt;
}

}  // namespace piecefs
