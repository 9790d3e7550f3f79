// What two stores compare: 64 bits for each piece, under a salt that is new in each run.
//
// The top bits depend on the path alone, and number the piece's cell. A range is a run of cells,
// so a piece stays in its ranges whatever it holds.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "util/bytes.h"
#include "util/error.h"
#include "util/hash.h"

namespace piecefs {

using Fingerprint = uint64_t;

constexpr int kCellBits = 18;
constexpr uint32_t kCells = 1 << kCellBits;

constexpr uint32_t cell_of(Fingerprint fingerprint) { return fingerprint >> (64 - kCellBits); }

// Makes a path's hash, or a fingerprint, depend on `detail` too: a size, or a hash of the content.
inline Fingerprint with_detail(Fingerprint fingerprint, uint64_t detail) {
  return fingerprint ^ checksum(bytes_of(detail), fingerprint) >> kCellBits;
}

struct InventoryEntry {
  Fingerprint fingerprint = 0;
  uint64_t handle = 0;  // by which its own side finds the piece again
};

struct CellRange {
  uint32_t first = 0;
  uint32_t cells = kCells;

  uint64_t end() const { return uint64_t{first} + cells; }
};

class CellSet {
 public:
  explicit CellSet(std::span<const CellRange> ranges) {
    for (const CellRange& range : ranges) {
      if (range.end() > kCells) fail(EINVAL, "a range ends after the last cell");
      std::fill_n(members_.begin() + range.first, range.cells, true);
    }
  }
  bool covers(Fingerprint fingerprint) const { return members_[cell_of(fingerprint)]; }

 private:
  std::vector<bool> members_ = std::vector<bool>(kCells);
};

// Arrays of plain structs travel as their bytes.
template <typename Value>
std::string_view array_bytes(const std::vector<Value>& values) {
  static_assert(std::has_unique_object_representations_v<Value>);
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

template <typename Value>
std::vector<Value> load_array(std::string_view bytes) {
  if (bytes.size() % sizeof(Value) != 0) fail(EPROTO, "a list ends within an item");
  std::vector<Value> values(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  return values;
}

}  // namespace piecefs
