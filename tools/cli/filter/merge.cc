#include "gc/filter/merge.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>

#include "tools/cli/filter/files.h"
#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/filter/node_files.h"
#include "tools/cli/filter/options.h"
#include "util/error.h"

namespace piecefs {
namespace {

struct MergeOptions {
  std::vector<std::string> inputs;
  std::string output;
  StampOptions stamp;
  bool json = false;
};

void merge_files(const MergeOptions& options) {
  const Output output(options.output);
  const FilterFile merged = merge_filter_files(options.inputs);
  options.stamp.check_not_empty(merged.filter.fill() > 0, "the input");
  output.write(encode_filter_file(merged));
  Report().add_filter(merged).print(options.json, output.report_stream());
}

// Nothing is written until every node's shards have proved complete.
void merge_directories(const MergeOptions& options) {
  std::map<std::string, std::vector<std::string>> paths_by_name;
  for (const std::string& input : options.inputs) {
    for (const DirectoryEntry& entry : File::open(input, O_RDONLY | O_DIRECTORY).list()) {
      if (!entry.name.ends_with(kFilterSuffix)) continue;
      paths_by_name[entry.name].push_back(std::filesystem::path(input) / entry.name);
    }
  }
  if (paths_by_name.empty()) fail(ENOENT, "{} holds no NODE.filter", options.inputs.front());
  std::vector<FilterFile> merged;
  for (const auto& [name, paths] : paths_by_name) {
    merged.push_back(merge_filter_files(paths));
    if (merged.back().node + std::string(kFilterSuffix) != name) {
      fail(EINVAL, "{} is not what filter build --by-node wrote under that name", paths.front());
    }
  }
  write_node_files(open_node_directory(options.output), merged, options.stamp.allow_empty)
      .print(options.json);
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
        (by_node ? merge_directories : merge_files)(*options);
        return ExitCode::kSuccess;
      });
}

}  // namespace piecefs
