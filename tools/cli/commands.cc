#include "tools/cli/commands.h"

#include "tools/cli/filter/filter_commands.h"

namespace piecefs {

void add_commands(Command piecefs) { add_filter_commands(piecefs); }

}  // namespace piecefs
