// Names what sweeps have taken, and says what became of a name.
#pragma once

#include "fs/store/collect/trash.h"

namespace piecefs {

// Those of `seqs` that are still live or trashed when their turn comes, in order of upload.
PieceLister list_versions(Catalog& catalog, SeqSet seqs);

// As Store::fates_of.
std::vector<VersionFate> fates_of(Catalog& catalog, const Trash& trash,
                                  std::string_view path) OUTSIDE_TRANSACTION;

}  // namespace piecefs
