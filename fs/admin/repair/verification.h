// Checks a whole store in short steps, mounted or not.
#pragma once

#include "fs/admin/repair/verdict.h"
#include "fs/store/store.h"

namespace piecefs {

// Each call works for about a tenth of a second. Call it until a step is the last.
using Verification = std::function<VerifyStep()>;

// Clients may use the store meanwhile.
Verification verify_open_store(Store& store);
// An index that does not open is the one finding.
Verification verify_closed_store(const std::string& path, const Clock& clock);

}  // namespace piecefs
