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

// Ids that an entry may name although no version has them: those of uploads under way, and of
// pieces that clients have deleted or renamed since `cutoff`.
std::vector<PieceId> ids_in_passing(Registry& registry, const std::string& namespace_name,
                                    Time cutoff) OUTSIDE_TRANSACTION;

}  // namespace piecefs
