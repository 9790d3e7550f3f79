// What clang's -Wthread-safety checks about the index's lock. Other compilers see none of it.
//
// A process may have several stores open, but no call reaches two. So each of these stands for the
// lock of whichever store is at hand.
#pragma once

#ifdef __clang__
#define PIECEFS_CHECKED(annotation) __attribute__((annotation))
#else
#define PIECEFS_CHECKED(annotation)
#endif

namespace piecefs {

struct PIECEFS_CHECKED(capability("transaction")) TransactionKind {};
inline TransactionKind any_transaction;
inline TransactionKind write_transaction;

}  // namespace piecefs

// For data.
#define UNDER_INDEX_LOCK PIECEFS_CHECKED(guarded_by(any_transaction))
// For functions.
#define IN_TRANSACTION PIECEFS_CHECKED(requires_capability(any_transaction))
#define IN_WRITE_TRANSACTION \
  PIECEFS_CHECKED(requires_capability(any_transaction, write_transaction))
// For a template that runs its caller's function, in whatever transaction the caller has.
#define IN_CALLERS_TRANSACTION PIECEFS_CHECKED(no_thread_safety_analysis)
#define OUTSIDE_TRANSACTION PIECEFS_CHECKED(locks_excluded(any_transaction))
