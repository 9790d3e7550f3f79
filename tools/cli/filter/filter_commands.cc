#include "tools/cli/filter/filter_commands.h"

namespace piecefs {

void add_filter_commands(Command piecefs) {
  Command filter = piecefs.subcommand("filter", "Build and examine filters");
  filter.example("piecefs filter build keep.txt --namespace photos -o weekly.filter");
  add_filter_build(filter);
  add_filter_show(filter);
  add_filter_test(filter);
  add_filter_merge(filter);
  add_filter_plan(filter);
  add_filter_counting(filter);
}

}  // namespace piecefs
