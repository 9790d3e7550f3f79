#include <filesystem>
#include <memory>

#include "gc/coordinator/combine.h"
#include "tools/cli/client/sweep_outcome.h"
#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/filter/report.h"

namespace piecefs {
namespace {

struct MergeOptions : CombineRequest {
  bool json = false;
};

ExitCode merge_files(const MergeOptions& options) {
  const FilterFile file = combine_files(options);
  Report().add_filter(file).print_beside(options.output, options.json);
  return conclude_drop(options.output, file);
}

ExitCode merge_directories(const MergeOptions& options) {
  Report().add_node_files(combine_directories(options)).print(options.json);
  return ExitCode::kSuccess;
}

}  // namespace

void add_filter_merge(Command filter) {
  const auto options = std::make_shared<MergeOptions>();
  Command command = filter.subcommand("merge", "Combine shards, or filters of one seed and size");
  command.arguments("FILE", options->inputs, "Files, or the directories that --by-node wrote")
      .option("-o,--output", "FILE", into(options->output),
              "Where to write it; a directory if the inputs are", Command::kRequired);
  add_allow_empty_flag(command, options->stamp);
  add_json_flag(command, options->json);
  command.example("piecefs filter merge part1 part2 part3 -o weekly.filter")
      .example("piecefs filter merge shards/* -o filters")
      .action([options] {
        const bool by_node = std::filesystem::is_directory(options->inputs.front());
        return (by_node ? merge_directories : merge_files)(*options);
      });
}

}  // namespace piecefs
