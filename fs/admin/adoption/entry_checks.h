// Looks at the files that are to be adopted, for what a mount could not show.
#pragma once

#include "fs/admin/adoption/adopt.h"
#include "util/file.h"

namespace piecefs {

// Refuses a directory that cannot be read, a path that is too long, and extended attributes.
void check_adoptable_entries(const File& top, const AdoptOptions& options);

}  // namespace piecefs
