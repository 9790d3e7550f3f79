// LMDB reads its file through a memory map. So a failed disk or a damaged file raises a signal
// where other code would get an errno, and that must stop the store and not end the daemon.
//
// Inside trapped(), a fault abandons the call. Elsewhere it can only be a read of a value that LMDB
// gave out, and that page then reads as zeros. The value then fails its checksum.
#pragma once

#include <csetjmp>

namespace piecefs {

constexpr const char* kIndexFault =
    "the index is damaged or its disk has failed; if the disk is sound, `piecefs rebuild` makes a "
    "new one";

// Handles SIGBUS and SIGSEGV from now on. Those that are not LMDB's go where they went before.
void catch_map_faults();

// Abandons this thread's trapped call, if there is one.
void abandon_trapped_call();

inline thread_local sigjmp_buf* volatile trapped_call = nullptr;

// Whether `call` ran to its end. It must own nothing that has a destructor.
bool trapped(const auto& call) {
  sigjmp_buf escape;
  if (sigsetjmp(escape, 0) != 0) return false;
  trapped_call = &escape;
  call();
  trapped_call = nullptr;
  return true;
}

}  // namespace piecefs
