#include "tools/commands.h"

int main(int argc, char** argv) {
  using namespace piecefs;
  std::vector<char*> words(argv, argv + argc);
  // For the type fuse.piecefs, mount(8) runs `piecefs STORE MOUNT -o OPTIONS`.
  std::string mount = "mount";
  if (argc == 5 && std::string_view(argv[1]).starts_with('/') &&
      std::string_view(argv[3]) == "-o") {
    words.insert(words.begin() + 1, mount.data());
  }
  return run_program("piecefs", "A FUSE piece store with built-in garbage collection.",
                     static_cast<int>(words.size()), words.data(), add_commands);
}
