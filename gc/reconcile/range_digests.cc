#include "gc/reconcile/range_digests.h"

#include <algorithm>

namespace piecefs {
namespace {

constexpr uint32_t kFanOut = 8;
static_assert(kCellBits % std::countr_zero(kFanOut) == 0);
// A filter of so few pieces is smaller than the digests of the range's parts.
constexpr uint64_t kFewPieces = 100;

struct DifferingRange {
  CellRange range;
  uint64_t pieces = 0;  // on the side that has more
};

std::vector<RangeDigest> digests_of(std::span<const CellRange> ranges,
                                    const std::vector<RangeDigest>& cells) {
  std::vector<RangeDigest> digests;
  for (const CellRange& range : ranges) {
    RangeDigest& digest = digests.emplace_back();
    for (uint32_t cell = range.first; cell < range.end(); ++cell) digest += cells[cell];
  }
  return digests;
}

std::vector<std::vector<CellRange>> in_batches(std::vector<DifferingRange> ranges,
                                               uint64_t batch_pieces) {
  std::ranges::sort(ranges, {}, [](const DifferingRange& at) { return at.range.first; });
  std::vector<std::vector<CellRange>> batches;
  uint64_t room = 0;
  for (const auto& [range, pieces] : ranges) {
    if (pieces > room) {
      batches.emplace_back();
      room = batch_pieces;
    }
    batches.back().push_back(range);
    room -= std::min(room, pieces);
  }
  return batches;
}

}  // namespace

std::vector<RangeDigest> swap_digests(const Swap& swap, const std::vector<RangeDigest>& mine) {
  auto theirs = load_array<RangeDigest>(swap(array_bytes(mine)));
  if (theirs.size() != mine.size()) {
    fail(EPROTO, "the other end sent {} digests for {} ranges", theirs.size(), mine.size());
  }
  return theirs;
}

RangeComparison compare_ranges(Side side, const std::vector<RangeDigest>& cells, const Swap& swap,
                               uint64_t batch_pieces) {
  RangeComparison comparison;
  std::vector<DifferingRange> differing;
  for (std::vector<CellRange> level(1); !level.empty();) {
    std::vector<RangeDigest> source = digests_of(level, cells);
    std::vector<RangeDigest> dest = swap_digests(swap, source);
    if (side == Side::kDest) std::swap(source, dest);
    if (level[0].cells == kCells) comparison = {source[0].count, dest[0].count};

    std::vector<CellRange> parts;
    for (size_t i = 0; i < level.size(); ++i) {
      if (source[i] == dest[i] || source[i].count == 0) continue;
      const CellRange range = level[i];
      const uint64_t pieces = std::max(source[i].count, dest[i].count);
      const bool narrow_enough = pieces <= kFewPieces || dest[i].count == 0;
      if (range.cells == 1 || (narrow_enough && pieces <= batch_pieces)) {
        differing.push_back({range, pieces});
        continue;
      }
      const uint32_t step = range.cells / kFanOut;
      for (uint32_t at = range.first; at < range.end(); at += step) parts.push_back({at, step});
    }
    level = std::move(parts);
  }
  comparison.batches = in_batches(std::move(differing), batch_pieces);
  return comparison;
}

}  // namespace piecefs
