#pragma once

#include "tools/cli/command_line.h"

namespace piecefs {

void add_sync_commands(Command piecefs);

}  // namespace piecefs
