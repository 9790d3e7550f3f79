// What a sweep goes by: a filter, or a client's answers.
#pragma once

#include "fs/store/collect/ledger_scan.h"
#include "fs/store/pieces/registry.h"
#include "gc/filter/filter_file.h"

namespace piecefs {

struct Criterion {
  static Criterion of(const LoadedFilter& filter);
  // It keeps every other version.
  static Criterion lacking(SeqSet lacked);

  BlockProbe probe;
  std::optional<LoadedFilter> filter;
};

// An entry may name these two kinds of ids, although no version has them. Take the first before
// looking at the versions and the second afterwards, so that a piece in passing is met.
std::vector<PieceId> ids_of_drafts(Registry& registry,
                                   const std::string& namespace_name) OUTSIDE_TRANSACTION;
// Of the pieces that clients have deleted or renamed since the list was made.
std::vector<PieceId> ids_deleted_since(Catalog& catalog, const Sweep& sweep) OUTSIDE_TRANSACTION;

}  // namespace piecefs
