// Brings the index into agreement with what the last mount left in packs and loose files.
//
// The journal may have lost more than a crash explains. So bytes that no version owns are deleted
// only where they themselves show that they were never whole. The rest is taken in, held in the
// trash, or left where a rebuild finds it.
#pragma once

#include <cstdint>

namespace piecefs {

class Store;

struct RecoveryReport {
  uint64_t taken_in = 0;  // pieces that the index lacked
};

// Call it before any client or chore.
RecoveryReport recover(Store& store);

}  // namespace piecefs
