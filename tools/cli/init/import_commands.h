#pragma once

#include "tools/cli/command_line.h"

namespace piecefs {

void add_import_commands(Command piecefs);

}  // namespace piecefs
