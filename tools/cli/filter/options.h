// Options that several filter commands share. Parsers throw EINVAL.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "gc/coordinator/stamp.h"
#include "gc/filter/filter_file.h"
#include "gc/lists/keep_list.h"
#include "gc/lists/words.h"
#include "tools/cli/command_line.h"

namespace piecefs {

// A column's name, or its number from 1.
std::string parse_column(std::string_view text);

void add_json_flag(Command& command, bool& json);
void add_list_format_options(Command& command, ListFormat& format);
void add_list_options(Command& command, std::string& path, ListFormat& format);
void add_namespace_option(Command& command, ListFormat& format);
void add_sizing_options(Command& command, Sizing& sizing, const std::string& default_rate);
// Draws the seed that holds unless --seed is given. The result comes to say whether it was.
std::shared_ptr<const bool> add_seed_option(Command& command, Sizing& sizing);

void add_allow_missing_option(Command& command, std::optional<Quota>& allowed,
                              const std::string& usual);
void add_allow_empty_flag(Command& command, StampOptions& stamp);
void add_stamp_options(Command& command, StampOptions& stamp, const std::string& default_date);

}  // namespace piecefs
