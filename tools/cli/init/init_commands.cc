#include "tools/cli/init/init_commands.h"

#include "fs/store/store.h"

namespace piecefs {

void add_init_commands(Command piecefs) {
  struct Options {
    std::string store;
    InitOptions init;
    bool no_packs = false;
  };
  const auto options = std::make_shared<Options>();
  piecefs.subcommand("init", "Make a store in a new or empty directory")
      .argument("STORE", options->store, "The directory that will hold the pieces")
      .option("--index", "DIR",
              into(options->init.index_directory, [](const std::string& path) { return path; }),
              "Keep the index in this directory, on a faster disk")
      .flag("--no-packs", options->no_packs, "Keep every piece as a file of its own")
      .example("piecefs init /srv/store")
      .action([options] {
        options->init.packs = !options->no_packs;
        Store::create(options->store, options->init);
        fmt::print("Made a new store in {}\n", printable(options->store));
        return ExitCode::kSuccess;
      });
}

}  // namespace piecefs
