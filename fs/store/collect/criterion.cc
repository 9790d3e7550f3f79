#include "fs/store/collect/criterion.h"

#include "util/bytes.h"

namespace piecefs {

Criterion Criterion::of(const LoadedFilter& filter) {
  const auto probe = [filter](const LedgerBlock& block, std::span<uint8_t> in_filter) {
    filter.file.filter.probe(block.ids(), in_filter);
  };
  return {probe, filter};
}

Criterion Criterion::lacking(SeqSet lacked) {
  const auto shared = std::make_shared<const SeqSet>(std::move(lacked));
  return {[shared](const LedgerBlock& block, std::span<uint8_t> in_filter) {
    SeqSet::Tester is_lacked(*shared);
    for (size_t row = 0; row < block.size(); ++row) {
      in_filter[row] = is_lacked.contains(block.seq(row)) ? 0 : 1;
    }
  }};
}

std::vector<PieceId> ids_of_drafts(Registry& registry, const std::string& namespace_name) {
  ReadTransaction reading(registry.catalog.index);
  const std::vector<std::string> drafts = registry.paths_of_drafts();
  reading.end();
  std::vector<PieceId> ids;
  for (const std::string& path : drafts) {
    const auto [own_namespace, below] = split_namespace(path);
    if (own_namespace == namespace_name) ids.push_back(piece_id(below));
  }
  return ids;
}

std::vector<PieceId> ids_deleted_since(Catalog& catalog, const Sweep& sweep) {
  // A file is dated by its last write. Much longer, and rows that still name the old place of a
  // piece would pass.
  constexpr Duration kTimeToWriteAList = std::chrono::minutes(10);
  const Time since = sweep.filter.date - std::min(sweep.filter.margin, kTimeToWriteAList);
  std::vector<PieceId> ids;
  catalog.deletions.for_each(sweep.namespace_name, since, [&](const Departure& departure) {
    ids.push_back(load<PieceId>(departure.key.data()));
  });
  return ids;
}

}  // namespace piecefs
