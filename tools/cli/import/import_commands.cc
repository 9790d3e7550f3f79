#include "tools/cli/import/import_commands.h"

namespace piecefs {

void add_import_commands(Command /*piecefs*/) {}

}  // namespace piecefs
