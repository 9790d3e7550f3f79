#include "tools/cli/commands.h"

namespace piecefs {

void add_commands(Command piecefs) { (void)piecefs; }

}  // namespace piecefs
