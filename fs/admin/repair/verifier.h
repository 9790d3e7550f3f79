// Checks a whole store in short steps, and changes only its list of known damage.
// Clients may use the store meanwhile.
#pragma once

#include "fs/admin/repair/audit.h"

namespace piecefs {

// Not thread-safe.
class Verifier {
 public:
  // `mounted` is false for a BareStore, which may still have the leftovers of a crash.
  Verifier(Registry& registry, const Layout& layout, bool mounted);

  // Works for about a tenth of a second. Call it until a step is the last.
  VerifyStep step();

 private:
  Audit audit_;
  size_t checks_begun_ = 0;
  std::unique_ptr<Check> check_;
};

}  // namespace piecefs
