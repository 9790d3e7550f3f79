#include <cmath>
#include <memory>

#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/filter/report.h"
#include "util/error.h"

namespace piecefs {
namespace {

struct PlanOptions {
  uint64_t count = 0;
  Sizing sizing;
  bool json = false;
};

constexpr uint64_t kWeeksShown = 5;

ExitCode print_plan(const PlanOptions& options) {
  const FilterShape shape = choose_shape(options.count, options.sizing);
  const double rate = expected_false_positive_rate(shape, options.count);
  std::vector<Report> cycles;
  for (uint64_t week = 1; week <= kWeeksShown; ++week) {
    cycles.emplace_back().add("week", week).add_share("garbage_left", std::pow(rate, week));
  }
  const double bits_per_id = static_cast<double>(shape.table_bytes) * 8 /
                             static_cast<double>(std::max<uint64_t>(options.count, 1));
  Report()
      .add("ids", options.count)
      .add_size("table_bytes", shape.table_bytes)
      .add("bits_per_id", bits_per_id, fmt::format("{:.2f}", bits_per_id))
      .add("hash_count", uint64_t{shape.hash_count})
      .add_share("false_positive_rate", rate)
      .add("cycles", std::move(cycles))
      .print(options.json);
  return ExitCode::kSuccess;
}

}  // namespace

void add_filter_plan(Command filter) {
  const auto options = std::make_shared<PlanOptions>();
  Command command =
      filter.subcommand("plan", "Give a filter's size, and the garbage left after each week");
  command.option("--count", "N", into(options->count, parse_count), "How many ids it will hold",
                 Command::kRequired);
  add_sizing_options(command, options->sizing, "next to none within 32 MB");
  add_json_flag(command, options->json);
  command.example("piecefs filter plan --count 50M --false-positives 1%")
      .example("piecefs filter plan --count 50M --size 20MB")
      .action([options] { return print_plan(*options); });
}

}  // namespace piecefs
