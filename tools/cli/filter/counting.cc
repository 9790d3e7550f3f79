// filter counting and its subcommands.
#include <sys/file.h>

#include <filesystem>
#include <memory>

#include "gc/filter/counting_filter.h"
#include "gc/namespace_name.h"
#include "tools/cli/filter/files.h"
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

// An update replaces the file, so a lock counts only if the name still leads to what was locked.
File lock_counters(const std::string& path) {
  while (true) {
    File file = File::open(path, O_RDONLY);
    check(flock(file.descriptor(), LOCK_EX), "cannot lock {}", path);
    if (File::open(path, O_PATH).stat().st_ino == file.stat().st_ino) return file;
  }
}

CountingFilter read_counters(const File& file) {
  const std::string bytes = file.read_all(CountingFilter::kMaxFileBytes);
  try {
    return CountingFilter::decode(bytes);
  } catch (const Error& error) {
    fail(error.code(), "cannot use {}: {}", file.name(), error.what());
  }
}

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
  if (std::filesystem::exists(options.path)) fail(EEXIST, "{} exists already", options.path);
  const CountingFilter filter(choose_shape(options.count, options.sizing),
                              options.format.namespace_name, system_clock().now());
  Output(options.path).write(filter.encode());
  print_counters(filter, options.json);
}

void remove_batch(CountingFilter& filter, const ListBatch& batch, const File& list) {
  for (size_t i = 0; i < batch.ids.size(); ++i) {
    if (filter.remove(batch.ids[i])) continue;
    fail(ENOENT, "{}, line {}: the filter lacks '{}', so nothing was removed", list.name(),
         batch.entries[i].line_number, batch.entries[i].text);
  }
}

// The whole list takes effect, or none of it.
void update_counters(const CountingOptions& options, bool adding) {
  const File list = open_list(options.list);
  const Time date = list_date(list);
  const File locked = lock_counters(options.path);
  CountingFilter filter = read_counters(locked);
  ListFormat format = options.format;
  format.namespace_name = filter.namespace_name();
  read_keep_list(list, format, [&](const ListBatch& batch) {
    adding ? filter.add(batch.ids) : remove_batch(filter, batch, list);
  });
  if (adding) filter.set_date(date);
  Output(options.path).write(filter.encode());
  print_counters(filter, options.json);
}

void export_counters(const CountingOptions& options) {
  const File input = File::open(options.path, O_RDONLY);
  const Output output(options.output);
  output.check_is_not(input);
  const CountingFilter filter = read_counters(input);
  if (filter.sum() != options.sum) {
    fail(EINVAL,
         "the sum of the {} ids in {} is not the coordinator's: a change was missed, repeated or "
         "wrong, and the filter could lack live pieces; apply what is missing, or create it anew",
         filter.id_count(), options.path);
  }
  options.stamp.check_not_empty(filter.id_count() > 0, options.path);
  const FilterFile file{.filter = filter.flatten(),
                        .date = options.stamp.as_of.value_or(filter.date()),
                        .namespace_name = filter.namespace_name(),
                        .margin = options.stamp.margin};
  output.write(encode_filter_file(file));
  Report()
      .add("ids", filter.id_count())
      .add_filter(file)
      .print(options.json, output.report_stream());
}

void sum_list(const CountingOptions& options) {
  uint64_t ids = 0;
  IdSum sum = 0;
  read_keep_list(open_list(options.list), options.format, [&](const ListBatch& batch) {
    ids += batch.ids.size();
    sum += sum_of(batch.ids);
  });
  sum_report(ids, sum).print(options.json);
}

}  // namespace

void add_filter_counting(Command filter) {
  const auto options = std::make_shared<CountingOptions>();
  Command counting = filter.subcommand("counting", "Keep a filter up to date without rescanning");
  counting.example("piecefs filter counting add live.counts uploaded.txt");
  const auto declare = [&](const std::string& name, const std::string& summary,
                           const std::string& example,
                           const std::function<void(const CountingOptions&)>& run) {
    Command command = counting.subcommand(name, summary);
    if (name != "sum") command.argument("FILE", options->path, "The counting filter");
    add_json_flag(command, options->json);
    command.example(fmt::format("piecefs filter counting {} {}", name, example))
        .action([options, run] {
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
  add_sizing_options(create, options->sizing);
  add_seed_option(create, options->sizing);

  Command add = declare("add", "Add each entry of a list", "live.counts uploaded.txt",
                        [](const auto& given) { update_counters(given, true); });
  add_list_options(add, options->list, options->format);
  Command remove =
      declare("remove", "Remove each entry of a list, or none if one is lacking",
              "live.counts deleted.txt", [](const auto& given) { update_counters(given, false); });
  add_list_options(remove, options->list, options->format);

  declare("show", "Check a counting filter and describe it", "live.counts", [](const auto& given) {
    print_counters(read_counters(File::open(given.path, O_RDONLY)), given.json);
  });

  Command sum = declare("sum", "Give the sum that export needs, for a list of all live pieces",
                        "live.txt --namespace photos", sum_list);
  add_namespace_option(sum, options->format);
  add_list_options(sum, options->list, options->format);

  Command exporter = declare("export", "Write an ordinary filter, if the sums agree",
                             "live.counts --sum 8271536409 -o weekly.filter", export_counters);
  exporter
      .option("--sum", "N", into(options->sum, parse_id_sum),
              "The sum of the live ids, as the coordinator computes it", Command::kRequired)
      .option("-o,--output", "FILE", into(options->output), "Where to write it",
              Command::kRequired);
  add_stamp_options(exporter, options->stamp, "the date of the last list that was added");
}

}  // namespace piecefs
