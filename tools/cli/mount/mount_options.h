// The options of an fstab line, or of `mount -o`.
#pragma once

#include "tools/cli/mount/daemon.h"

namespace piecefs {

// Of two that disagree, the later one holds. An unknown one is refused.
void apply_mount_options(const std::string& list, DaemonOptions& options);

}  // namespace piecefs
