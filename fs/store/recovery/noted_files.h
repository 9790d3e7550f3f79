// The loose files that the last mount left notes about.
#pragma once

#include "fs/store/recovery/leftover.h"

namespace piecefs {

// Brings the versions that own them up to date, deletes unfinished drafts, and returns the rest.
std::vector<Leftover> settle_noted_files(const OpeningStore& store);

}  // namespace piecefs
