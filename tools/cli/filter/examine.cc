// filter show and filter test.
#include <memory>

#include "gc/coordinator/coverage.h"
#include "gc/namespace_name.h"
#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/filter/report.h"
#include "util/error.h"

namespace piecefs {
namespace {

struct ExamineOptions {
  std::string filter;
  std::string list;
  ListFormat format;
  bool all = false;
  bool json = false;
};

constexpr size_t kMissingShown = 20;

ExitCode test_list(const ExamineOptions& options) {
  std::vector<Report> shown;
  const auto show = [&](const ListEntry& entry) {
    if (options.all) {
      fmt::print("{}\n", printable(entry.text));
    } else if (shown.size() < kMissingShown) {
      shown.emplace_back().add("line", entry.line_number).add("entry", std::string(entry.text));
    }
  };
  const auto [entries, missing] =
      check_coverage(options.filter, options.list, options.format, show);
  Report()
      .add("entries", entries)
      .add("kept", entries - missing)
      .add("missing", missing)
      .add("first_missing", std::move(shown))
      .print(options.json, options.all ? stderr : stdout);
  return missing == 0 ? ExitCode::kSuccess : ExitCode::kMissing;
}

}  // namespace

void add_filter_show(Command filter) {
  const auto options = std::make_shared<ExamineOptions>();
  Command command = filter.subcommand("show", "Check a filter file and describe it");
  add_json_flag(command, options->json);
  command.argument("FILE", options->filter, "A filter of ours or of Storj's")
      .example("piecefs filter show weekly.filter")
      .action([options] {
        Report().add_filter(read_filter_file(options->filter, kShardsToo)).print(options->json);
        return ExitCode::kSuccess;
      });
}

void add_filter_test(Command filter) {
  const auto options = std::make_shared<ExamineOptions>();
  Command command =
      filter.subcommand("test", "Say which entries a filter keeps; exits with 3 if it lacks any");
  command.argument("FILE", options->filter, "A filter of ours or of Storj's");
  add_list_options(command, options->list, options->format);
  add_json_flag(command, options->json);
  command
      .option("--namespace", "NS", into(options->format.namespace_name, parse_namespace),
              "Read the list as this namespace's (default: the filter's)")
      .flag("--missing", options->all,
            "Print every entry that the filter lacks, and the report on standard error")
      .example("piecefs filter test weekly.filter keep.txt")
      .example("find /mnt/node/blobs/photos -type f | piecefs filter test weekly.filter --missing")
      .action([options] { return test_list(*options); });
}

}  // namespace piecefs
