// The reasons to refuse an adoption, all found before anything changes.
#pragma once

#include "fs/admin/adoption/adopt.h"
#include "util/file.h"

namespace piecefs {

// Includes check_unused.
void check_adoptable(const File& directory, const AdoptOptions& options);
// EBUSY if a process has a file below `directory` open.
void check_unused(const File& directory);

}  // namespace piecefs
