#pragma once

#include "tools/cli/command_line.h"

namespace piecefs {

void add_repair_commands(Command piecefs);
void add_verify(Command piecefs);

}  // namespace piecefs
