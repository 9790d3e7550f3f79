// A line on stderr that shows how far long work has come. Only a terminal gets it.
#pragma once

#include <cstdint>
#include <string>

#include "util/clock.h"

namespace piecefs {

class ProgressLine {
 public:
  enum class Unit { kBytes, kPieces };

  ProgressLine(std::string activity, Unit unit);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  // Cheap enough to call for every piece. A `total` of 0 means that it is not known.
  void update(uint64_t done, uint64_t total);
  // Call before printing anything else.
  void clear();

 private:
  const std::string activity_;
  const Unit unit_;
  const bool on_terminal_;
  const Duration started_;
  Duration drawn_at_;
  bool visible_ = false;
};

}  // namespace piecefs
