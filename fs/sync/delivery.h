// Pieces that arrive from another store. Each appears whole or not at all, and displaces nothing.
//
// Doing this through blobs/ would not do: a client that dies leaves what it has written so far, and
// its look-up of a trashed name counts as a trash hit.
#pragma once

#include "fs/store/store.h"
#include "fs/sync/requests.h"

namespace piecefs {

// Counts no trash hit.
Occupant occupant_of(Store& store, std::string_view path);

// Not thread-safe.
class Delivery {
 public:
  explicit Delivery(Store& store) : store_(store) {}
  Delivery(const Delivery&) = delete;
  ~Delivery() { discard_staged(); }

  // Keeps a part of a piece that is too large for memory. Parts come in order.
  void stage(uint64_t offset, std::string_view bytes);
  // Stores the staged parts, if `tail` is not all of the piece, and `tail`. Its upload time is now.
  // Returns what it found at `path`, and changes nothing unless that is kNothing.
  Occupant deliver(std::string_view path, const PieceDescription& piece, std::string_view tail);

 private:
  void store_whole(const PieceName& name, const Attributes& attributes, std::string_view content);
  void store_staged(const PieceName& name, const Attributes& attributes);
  void discard_staged() noexcept;

  Store& store_;
  File staged_;  // in notes/, which mounting clears
  std::string staged_name_;
};

}  // namespace piecefs
