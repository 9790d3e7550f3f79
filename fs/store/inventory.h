// A store's live pieces, for comparing it with another.
#pragma once

#include <string>
#include <vector>

#include "gc/reconcile/fingerprint.h"

namespace piecefs {

struct NamedPiece {
  uint64_t handle = 0;
  std::string path;
  uint64_t size = 0;

  void fields(auto& visit) { visit(handle, path, size); }
};

// Of the pieces that were live when it was made. One that was open for writing may be incomplete,
// and is left out. Not thread-safe. It holds nothing of the store between calls, so a slow reader
// costs nothing.
class Inventory {
 public:
  virtual ~Inventory() = default;

  virtual uint64_t unread_pieces() const = 0;
  // Looks at some more pieces, and adds those that are in the ranges. A handle is a seq.
  // Returns how many it looked at, which is 0 only at the end.
  virtual uint64_t read_more(std::vector<InventoryEntry>& entries) = 0;
};

}  // namespace piecefs
