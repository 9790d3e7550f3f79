#include <memory>

#include "gc/filter/list_filter.h"
#include "gc/namespace_name.h"
#include "tools/cli/filter/files.h"
#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/filter/report.h"

namespace piecefs {
namespace {

struct BuildOptions {
  std::string list;
  std::string output;
  ListFormat format;
  Sizing sizing;
  StampOptions stamp;
  std::optional<uint64_t> count;
  bool json = false;
};

ExitCode build_one(const BuildOptions& options) {
  const File list = open_list(options.list);
  const Time date = options.stamp.as_of.value_or(list_date(list));
  const Output output(options.output);
  output.check_is_not(list);
  ListFilter built = build_filter(list, options.format, options.sizing, options.count);
  options.stamp.check_not_empty(built.tally.entries, list.name());
  const FilterFile file{.filter = std::move(built.filter),
                        .date = date,
                        .namespace_name = options.format.namespace_name,
                        .margin = options.stamp.margin};
  output.write(encode_filter_file(file));
  Report()
      .add("entries", built.tally.entries)
      .add("ambiguous_entries", built.tally.ambiguous_entries,
           built.tally.ambiguous_entries == 0
               ? ""
               : std::to_string(built.tally.ambiguous_entries) + " (every reading is kept)")
      .add_filter(file)
      .print(options.json, output.report_stream());
  return ExitCode::kSuccess;
}

}  // namespace

void add_filter_build(Command filter) {
  const auto options = std::make_shared<BuildOptions>();
  Command command = filter.subcommand("build", "Make a filter from a list of the pieces to keep");
  command
      .option("--namespace", "NS", into(options->format.namespace_name, parse_namespace),
              "The directory in blobs/ that the filter sweeps", Command::kRequired)
      .option("-o,--output", "FILE", into(options->output),
              "Where to write it; in a mount's .control/ it sweeps at once", Command::kRequired);
  add_list_options(command, options->list, options->format);
  add_stamp_options(command, options->stamp, "the list's mtime, or now for a pipe");
  add_sizing_options(command, options->sizing);
  command.option("--count", "N", into(options->count, parse_count),
                 "Size it for this many ids (default: as many as the list has)");
  add_json_flag(command, options->json);
  command.example("piecefs filter build keep.txt --namespace photos -o weekly.filter")
      .example("psql -Atc 'SELECT id FROM live' | piecefs filter build --namespace photos \\")
      .example("    --false-positives 1% -o /mnt/node/.control/weekly.filter")
      .action([options] { return build_one(*options); });
}

}  // namespace piecefs
