// Brings a store of an earlier format up to date.
#pragma once

#include "fs/store/catalog/catalog.h"

namespace piecefs {

// The format's number changes last, so a crash only has this run again.
void migrate(Catalog& catalog, const Layout& layout);

}  // namespace piecefs
