#include "fs/store/collect/fates.h"

#include "fs/store/collect/ledger_scan.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

// A ledger block's worth.
constexpr uint64_t kPiecesPerListing = 8192;

std::optional<SweepStatus> sweep_on_record(Catalog& catalog, const Trash& trash, uint64_t number,
                                           std::string_view namespace_name) IN_TRANSACTION {
  const auto found = catalog.sweeps.all().find(number);
  if (found == catalog.sweeps.all().end()) return std::nullopt;
  // A rebuild numbers the sweeps anew.
  const Sweep& sweep = found->second;
  if (sweep.namespace_name != namespace_name || sweep.deleted.pieces == 0) return std::nullopt;
  return trash.status_of(sweep);
}

// Those of its versions that the index still has.
std::vector<VersionFate> indexed_fates(Catalog& catalog, const Trash& trash,
                                       std::string_view path) OUTSIDE_TRANSACTION {
  const ReadTransaction transaction(catalog.index);
  const auto name = catalog.directories.name_at(PiecePath(path));
  if (!name) return {};
  std::vector<VersionFate> fates;
  for (const Version& version : decode_versions(catalog.index.get(name_key(*name)).value_or(""))) {
    VersionFate fate{.uploaded = catalog.timeline.corrected(version.uploaded)};
    if (const Sweep* sweep = catalog.sweeps.holding(version.seq)) {
      fate.state = VersionFate::State::kTrashed;
      fate.sweep = trash.status_of(*sweep);
    } else if (catalog.expired().contains(version.seq)) {
      fate.state = VersionFate::State::kExpired;
      fate.sweep = sweep_on_record(catalog, trash, catalog.sweep_that_expired(version.seq),
                                   split_namespace(path).first);
    } else if (!catalog.is_live(version.seq)) {
      continue;
    }
    fates.push_back(fate);
  }
  return fates;
}

std::optional<VersionFate> last_departure(Catalog& catalog, const Trash& trash,
                                          std::string_view path) OUTSIDE_TRANSACTION {
  const std::string_view namespace_name = split_namespace(path).first;
  const PieceId id = piece_id(split_namespace(path).second);
  std::optional<VersionFate> last;
  uint64_t sweep = 0;
  const auto search = [&](const DepartureLog& log, std::string_view key, VersionFate::State state) {
    log.for_each(namespace_name, Time::min(), [&](const Departure& departure) {
      if (departure.key != key || (last && last->left > departure.left)) return;
      last = VersionFate{state, departure.uploaded, departure.left};
      sweep = departure.sweep;
    });
  };
  search(catalog.deletions, bytes_of(id), VersionFate::State::kDeleted);
  search(catalog.expiries, bytes_of(checksum(bytes_of(id))), VersionFate::State::kExpired);
  const ReadTransaction transaction(catalog.index);
  if (last) last->sweep = sweep_on_record(catalog, trash, sweep, namespace_name);
  return last;
}

}  // namespace

PieceLister list_versions(Catalog& catalog, SeqSet seqs) {
  return [&catalog, rest = std::move(seqs)]() mutable {
    std::vector<ListedPiece> pieces;
    const auto add = [&](const LedgerRow& row, const std::string& path) {
      const ReadTransaction transaction(catalog.index);
      const Sweep* sweep = catalog.sweeps.holding(row.seq);
      if (sweep == nullptr && !catalog.is_live(row.seq)) return;
      pieces.push_back({path, row.size, sweep != nullptr ? sweep->number : 0});
    };
    while (pieces.empty() && !rest.empty()) {
      visit_paths(catalog, rest.take_front(kPiecesPerListing), add);
    }
    return pieces;
  };
}

std::vector<VersionFate> fates_of(Catalog& catalog, const Trash& trash, std::string_view path) {
  std::vector<VersionFate> fates = indexed_fates(catalog, trash, path);
  if (!fates.empty()) return fates;
  if (const auto last = last_departure(catalog, trash, path)) fates.push_back(*last);
  return fates;
}

}  // namespace piecefs
