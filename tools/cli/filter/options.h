// Options that several filter commands share. Parsers throw EINVAL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gc/filter/filter_file.h"
#include "gc/lists/keep_list.h"
#include "tools/cli/command_line.h"

namespace piecefs {

// "50000000", "50,000,000" or "50M".
uint64_t parse_count(std::string_view text);

void add_json_flag(Command& command, bool& json);
void add_list_options(Command& command, std::string& path, ListFormat& format);
// Also draws the seed that holds unless --seed is given.
void add_sizing_options(Command& command, Sizing& sizing);

// What every command that makes a filter from entries asks.
struct StampOptions {
  std::optional<Time> as_of;
  std::optional<Duration> margin;
  bool allow_empty = false;

  // Throws unless there are entries, or an empty filter is allowed.
  void check_not_empty(uint64_t entries, const std::string& source) const;
};
void add_allow_empty_flag(Command& command, StampOptions& stamp);
void add_stamp_options(Command& command, StampOptions& stamp, const std::string& default_date);

}  // namespace piecefs
