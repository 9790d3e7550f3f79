#include "fs/store/scrub/flaws.h"

#include "gc/storj_piece.h"
#include "util/log.h"

namespace piecefs {
namespace {

std::string path_in_mount(Catalog& catalog, const LedgerRow& row) IN_TRANSACTION {
  if (catalog.directories.find(row.name.directory) == nullptr) return row.name.leaf;
  std::string path = catalog.directories.path_of(row.name);
  const Sweep* sweep = catalog.sweeps.holding(row.seq);
  if (sweep == nullptr) return "blobs/" + path;
  return ".trash/" + path.insert(path.find('/') + 1, sweep->day + "/");
}

}  // namespace

std::optional<Flaw> check_storj_piece(Seq seq, std::string_view path, std::string_view content) {
  if (!has_storj_header(path.substr(path.find('/') + 1))) return std::nullopt;
  const auto defect = storj_piece_defect(content);
  return defect ? std::optional(Flaw{seq, Flaw::Kind::kStorj, *defect}) : std::nullopt;
}

std::optional<std::string> remember_flaw(Registry& registry, const LedgerRow& row,
                                         const Flaw& flaw) {
  Catalog& catalog = registry.catalog;
  catalog.directories.warm(row.name.directory);
  ReadTransaction transaction(catalog.index);
  if (!catalog.is_kept(row.seq)) return std::nullopt;
  // A writer changes a loose file in place, and may have synced half of any piece.
  const bool may_change = flaw.kind == Flaw::Kind::kStorj ||
                          (flaw.kind == Flaw::Kind::kContent && row.location.loose());
  if (may_change && registry.versions_open_for_writing().contains(row.seq)) return std::nullopt;
  std::string place = path_in_mount(catalog, row);
  KnownDamage found;
  const bool has_path = catalog.directories.find(row.name.directory) != nullptr;
  if (has_path && flaw.kind != Flaw::Kind::kIndex) {
    found = {KnownDamage::Kind::kPiece, "", catalog.directories.path_of(row.name), row.location,
             flaw.failed_sum};
  }
  transaction.end();

  found.description = fmt::format("{}: {}", place, flaw.cause);
  registry.contents.remember(std::move(found));
  return place;
}

bool report_flaw(Registry& registry, const LedgerRow& row, const Flaw& flaw) {
  const auto place = remember_flaw(registry, row, flaw);
  if (place) log(Severity::kError, fmt::format("{}: {}", *place, flaw.cause));
  return place.has_value();
}

}  // namespace piecefs
