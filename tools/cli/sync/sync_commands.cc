#include "tools/cli/sync/sync_commands.h"

namespace piecefs {

void add_sync_commands(Command /*piecefs*/) {}

}  // namespace piecefs
