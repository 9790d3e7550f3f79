// piecefs filter and its subcommands. None of them needs a mount.
#pragma once

#include "tools/cli/command_line.h"

namespace piecefs {

void add_filter_commands(Command piecefs);

void add_filter_build(Command filter);
void add_filter_show(Command filter);
void add_filter_test(Command filter);
void add_filter_merge(Command filter);
void add_filter_plan(Command filter);
void add_filter_counting(Command filter);

}  // namespace piecefs
