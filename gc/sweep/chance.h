// How often a right filter matches the garbage that an older sweep took.
//
// That is usually its false-positive rate. But some of that garbage got past still older filters,
// on bits that live ids set. A filter that reads the same bytes of an id into a table of the same
// length lets it pass again. Storj's tables have one length once they reach their cap.
#pragma once

#include <span>

#include "gc/filter/filter_shape.h"

namespace piecefs {

// A filter that has run on the namespace.
struct PastFilter {
  FilterShape shape;
  double fill = 0;
  uint64_t examined = 0;
  uint64_t lacked = 0;  // of the pieces that it examined
  uint64_t healed = 0;
};

// For the `swept` pieces that one sweep took or examined, given the filters before it, in order.
// It errs on the high side.
double chance_match_rate(const FilterShape& shape, double fill, uint64_t swept,
                         std::span<const PastFilter> earlier);

}  // namespace piecefs
