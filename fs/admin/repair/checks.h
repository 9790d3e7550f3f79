#pragma once

#include "fs/admin/repair/audit.h"

namespace piecefs {

// The counters against a recount, and the names against the ledger. It must run first.
std::unique_ptr<Check> check_index(Audit& audit);
// Every record against its checksums and the ledger, in order of address, and the space between.
std::unique_ptr<Check> check_packs(Audit& audit);
// Every loose file against its version, and the reverse.
std::unique_ptr<Check> check_loose_files(Audit& audit);

}  // namespace piecefs
