#pragma once

#include "tools/cli/command_line.h"

namespace piecefs {

void add_mount_commands(Command piecefs);
void add_control_commands(Command piecefs);

}  // namespace piecefs
