// The subcommands of piecefs, one group to a file.
#pragma once

#include "tools/cli/command_line.h"

namespace piecefs {

void add_commands(Command piecefs);

}  // namespace piecefs
