// The options of an fstab line, or of `mount -o`.
#pragma once

#include "fs/daemon/daemon.h"

namespace piecefs {

// Of two that disagree, the later one holds. An unknown one is refused.
void apply_mount_options(const std::string& list, DaemonOptions& options);

// An interval, or zero for "off".
Duration parse_scrub_interval(std::string_view text);

}  // namespace piecefs
