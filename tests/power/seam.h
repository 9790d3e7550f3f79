// Shows a SimulatedDisk the calls that this program makes of the C library, LMDB's included.
//
// The program defines those functions itself, so the store needs no hook. Other ways to write need
// no seam, as the disk compares whole files. Another way to sync would count as none.
#pragma once

#include "tests/power/simulated_disk.h"

namespace piecefs {

// One at a time. While it lives, the program must write nowhere but on that disk.
class Seam {
 public:
  explicit Seam(SimulatedDisk& disk);
  Seam(const Seam&) = delete;
  ~Seam();
};

}  // namespace piecefs
