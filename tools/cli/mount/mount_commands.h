#pragma once

#include <cstdint>

#include "tools/cli/command_line.h"

namespace piecefs {

void add_mount_commands(Command piecefs);
void add_sweep_commands(Command piecefs);
void add_trash_commands(Command piecefs);
void add_inquiry_commands(Command piecefs);

uint64_t parse_sweep_number(const std::string& text);

}  // namespace piecefs
