#include <memory>

#include "gc/coordinator/build.h"
#include "gc/lists/words.h"
#include "tools/cli/client/sweep_outcome.h"
#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/filter/report.h"
#include "util/error.h"

namespace piecefs {
namespace {

struct BuildOptions : BuildRequest {
  std::shared_ptr<const bool> is_seed_given;
  bool by_node = false;
  bool json = false;
};

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split_at(text, "/");
  if (parts.size() == 2 && is_number(parts[0]) && is_number(parts[1])) {
    const Shard shard{parse_count(parts[0]), parse_count(parts[1])};
    if (shard.number >= 1 && shard.number <= shard.count) return shard;
  }
  fail(EINVAL, "'{}' is not a shard; the four of a run are 1/4, 2/4, 3/4 and 4/4", text);
}

// What is wrong with these options together, or nothing.
std::string_view usage_mistake(const BuildOptions& options) {
  if (!options.by_node && !(options.counts.empty() && options.node_column.empty())) {
    return "--counts and --node-column go with --by-node";
  }
  if (options.by_node && options.output == "-") return "--by-node needs a directory for -o";
  if (!options.node_column.empty() && options.node_column == options.format.column) {
    return "--node-column and --column name the same column";
  }
  if (!options.shard) return {};
  if (!*options.is_seed_given) return "shards need one --seed for the whole run";
  if (options.by_node ? options.counts.empty() : !options.count) {
    return options.by_node ? "shards need one size for the whole run; give --counts"
                           : "shards need one size for the whole run; give --count";
  }
  return {};
}

ExitCode build_one(const BuildOptions& options) {
  const auto [file, tally] = build_filter_file(options);
  Report()
      .add("entries", tally.entries)
      .add("ambiguous_entries", tally.ambiguous_entries,
           fmt::format("{}{}", tally.ambiguous_entries,
                       tally.ambiguous_entries == 0 ? "" : " (every reading is kept)"))
      .add_filter(file)
      .print_beside(options.output, options.json);
  return conclude_drop(options.output, file);
}

ExitCode build_by_node(const BuildOptions& options) {
  const BuiltFleet built = build_node_files(options);
  Report()
      .add_node_files(built.files)
      .add("ids", built.ids)
      .add("date", format_time(built.date))
      .add("seed", uint64_t{options.sizing.seed})
      .print(options.json);
  return ExitCode::kSuccess;
}

}  // namespace

void add_filter_build(Command filter) {
  const auto options = std::make_shared<BuildOptions>();
  Command command = filter.subcommand("build", "Make a filter from a list of the pieces to keep");
  add_namespace_option(command, options->format);
  command.option("-o,--output", "FILE", into(options->output),
                 "Where to write it; in a mount's .control/ it sweeps at once", Command::kRequired);
  add_list_options(command, options->list, options->format);
  add_stamp_options(command, options->stamp, "the list's mtime, or now for a pipe");
  add_sizing_options(command, options->sizing, "next to none within 32 MB; 10% with --by-node");
  options->is_seed_given = add_seed_option(command, options->sizing);
  add_json_flag(command, options->json);
  command
      .option("--count", "N", into(options->count, parse_count),
              "Size it for this many ids (default: as many as the list has)")
      .option("--shard", "I/N", into(options->shard, parse_shard),
              "The list is part I of N; only filter merge accepts the result")
      .flag("--by-node", options->by_node,
            "Read (node, piece) rows, and write NODE.filter for each node in the directory -o")
      .option("--node-column", "NAME|N", into(options->node_column, parse_column),
              "The column of the nodes")
      .option("--counts", "FILE", into(options->counts),
              "(node, count) rows to size by, such as the last run's counts.tsv")
      .example("piecefs filter build keep.txt --namespace photos -o weekly.filter")
      .example("psql -Atc 'SELECT id FROM live' | piecefs filter build --namespace photos \\")
      .example("    --false-positives 1% -o /mnt/node/.control/weekly.filter")
      .example("piecefs filter build --by-node placements.csv --namespace photos -o filters")
      .action([options] {
        if (const std::string_view mistake = usage_mistake(*options); !mistake.empty()) {
          return report_usage_mistake("piecefs filter build", mistake);
        }
        return (options->by_node ? build_by_node : build_one)(*options);
      });
}

}  // namespace piecefs
