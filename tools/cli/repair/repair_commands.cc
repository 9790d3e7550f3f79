#include "tools/cli/repair/repair_commands.h"

namespace piecefs {

void add_repair_commands(Command piecefs) { add_verify(piecefs); }

}  // namespace piecefs
