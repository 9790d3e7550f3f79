// Looks at a store that has recovered.
#pragma once

#include "fs/store/store.h"
#include "tests/power/promises.h"

namespace piecefs {

// Lets the sweeps that were queued run first.
Remains read_remains(Store& store, const std::string& namespace_name);
// The bytes of every piece, live or trashed, by its path.
std::map<std::string, std::string> read_all_pieces(Store& store);
// What the status and a verification have to report.
std::vector<std::string> find_damage(Store& store);

}  // namespace piecefs
