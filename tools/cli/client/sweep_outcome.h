// Waits for a sweep, and tells the user how it went.
#pragma once

#include "fs/store/sweep.h"
#include "gc/filter/filter_file.h"
#include "tools/cli/client/mount_client.h"
#include "tools/cli/command_line.h"

namespace piecefs {

struct SweepOutcome {
  // Takes the answer to a request that gives a sweep, and waits while that is queued.
  static SweepOutcome awaited(const MountClient& client, Words answer);

  // Says on stderr why it is no success, if it is none.
  ExitCode conclude() const;

  std::string mount;
  SweepState state = SweepState::kQueued;
  std::string report;
  std::string json;
};

// For a filter that a command has written to `output`. If that is in a mount's .control/, it waits
// for the sweep and concludes.
ExitCode conclude_drop(const std::string& output, const FilterFile& file);

}  // namespace piecefs
