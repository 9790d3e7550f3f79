#pragma once

#include "fs/store/collect/trash.h"

namespace piecefs {

// Brings the index and the loose files that the last mount left notes about into agreement.
void settle_loose_files(Registry& registry, Folders& folders, Trash& trash);

}  // namespace piecefs
