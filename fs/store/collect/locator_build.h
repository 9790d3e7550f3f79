// Reads the ledger into a new locator. Until that is done, look-ups read the name's row.
#pragma once

#include "fs/store/catalog/catalog.h"

namespace piecefs {

// Gives up once the catalog's builder is stopping.
void build_locator(Catalog& catalog, uint64_t most_bytes) OUTSIDE_TRANSACTION;

}  // namespace piecefs
