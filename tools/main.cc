#include "tools/cli/commands.h"

int main(int argc, char** argv) {
  using namespace piecefs;
  return run_program("piecefs", "A FUSE piece store with built-in garbage collection.", argc, argv,
                     add_commands);
}
