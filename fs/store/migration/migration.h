// Brings a store of an earlier format up to date. No piece is touched.
//
// The new index is written beside the old one, which stays valid until the format's number changes.
// So a crash at any moment costs only the last few megabytes of work.
#pragma once

#include "fs/store/base/layout.h"

namespace piecefs {

// Gives `layout` back, with an index of the current format. ENOSPC if there is no room for that.
Layout migrated(Layout layout, const Settings& settings);

}  // namespace piecefs
