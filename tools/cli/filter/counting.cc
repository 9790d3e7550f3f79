// filter counting and its subcommands.
#include <memory>

#include "gc/coordinator/counting_file.h"
#include "tools/cli/client/sweep_outcome.h"
#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/filter/report.h"
#include "util/error.h"

namespace piecefs {
namespace {

struct CountingOptions {
  std::string path;
  std::string list;
  std::string output;
  ListFormat format{.unambiguous = true};
  Sizing sizing;
  StampOptions stamp;
  uint64_t count = 0;
  IdSum sum = 0;
  bool json = false;
};

// The sum is a string because JSON readers round large numbers.
Report sum_report(uint64_t ids, IdSum sum) {
  return std::move(Report().add("ids", ids).add("sum", std::to_string(sum)));
}

void print_counters(const CountingFilter& filter, bool json) {
  sum_report(filter.id_count(), filter.sum())
      .add("namespace", filter.namespace_name())
      .add("date", format_time(filter.date()))
      .add_shape(filter.shape())
      .add_share("false_positive_rate",
                 expected_false_positive_rate(filter.shape(), filter.id_count()))
      .print(json);
}

void create_counters(const CountingOptions& options) {
  print_counters(create_counting_file(options.path, options.format.namespace_name, options.count,
                                      options.sizing),
                 options.json);
}

void update_counters(const CountingOptions& options, CountingUpdate update) {
  print_counters(update_counting_file(options.path, update, options.list, options.format),
                 options.json);
}

ExitCode export_counters(const CountingOptions& options) {
  const auto [file, ids] =
      export_counting_file(options.path, options.sum, options.stamp, options.output);
  Report().add("ids", ids).add_filter(file).print_beside(options.output, options.json);
  return conclude_drop(options.output, file);
}

void print_list_sum(const CountingOptions& options) {
  const auto [ids, sum] = sum_list(options.list, options.format);
  sum_report(ids, sum).print(options.json);
}

}  // namespace

void add_filter_counting(Command filter) {
  const auto options = std::make_shared<CountingOptions>();
  Command counting = filter.subcommand("counting", "Keep a filter up to date without rescanning");
  counting.example("piecefs filter counting add live.counts uploaded.txt");
  const auto describe = [&](const std::string& name, const std::string& summary,
                            const std::string& example) {
    Command command = counting.subcommand(name, summary);
    if (name != "sum") command.argument("FILE", options->path, "The counting filter");
    add_json_flag(command, options->json);
    return command.example(fmt::format("piecefs filter counting {} {}", name, example));
  };
  // For those that succeed or throw.
  const auto declare = [&](const std::string& name, const std::string& summary,
                           const std::string& example,
                           const std::function<void(const CountingOptions&)>& run) {
    Command command = describe(name, summary, example);
    command.action([options, run] {
      run(*options);
      return ExitCode::kSuccess;
    });
    return command;
  };

  Command create = declare("create", "Make an empty counting filter",
                           "live.counts --namespace photos --count 50M", create_counters);
  add_namespace_option(create, options->format);
  create.option("--count", "N", into(options->count, parse_count), "How many ids it will hold",
                Command::kRequired);
  add_sizing_options(create, options->sizing, "10%");
  add_seed_option(create, options->sizing);

  Command add = declare("add", "Add each entry of a list", "live.counts uploaded.txt",
                        [](const auto& given) { update_counters(given, CountingUpdate::kAdd); });
  add_list_options(add, options->list, options->format);
  Command remove = declare(
      "remove", "Remove each entry of a list, or none if one is lacking", "live.counts deleted.txt",
      [](const auto& given) { update_counters(given, CountingUpdate::kRemove); });
  add_list_options(remove, options->list, options->format);

  declare("show", "Check a counting filter and describe it", "live.counts",
          [](const auto& given) { print_counters(read_counting_file(given.path), given.json); });

  Command sum = declare("sum", "Give the sum that export needs, for a list of all live pieces",
                        "live.txt --namespace photos", print_list_sum);
  add_namespace_option(sum, options->format);
  add_list_options(sum, options->list, options->format);

  Command exporter = describe("export", "Write an ordinary filter, if the sums agree",
                              "live.counts --sum 8271536409 -o weekly.filter");
  exporter
      .option("--sum", "N", into(options->sum, parse_id_sum),
              "The sum of the live ids, as the coordinator computes it", Command::kRequired)
      .option("-o,--output", "FILE", into(options->output), "Where to write it",
              Command::kRequired);
  exporter.action([options] { return export_counters(*options); });
  add_stamp_options(exporter, options->stamp, "the date of the last list that was added");
}

}  // namespace piecefs
