#pragma once

#include "fs/daemon/mount_table.h"
#include "tools/cli/command_line.h"

namespace piecefs {

void add_repair_commands(Command piecefs);
void add_verify(Command piecefs);
void add_rebuild(Command piecefs);

// The running mount of a store. `path` may be the store or its mount point.
std::optional<MountEntry> mount_of(const std::string& path);

}  // namespace piecefs
