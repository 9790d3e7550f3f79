#include "tools/cli/filter/options.h"

#include <charconv>
#include <cmath>

#include "gc/lists/words.h"
#include "gc/support/error.h"

namespace piecefs {
namespace {

// The number that `text` starts with, and the rest.
std::pair<double, std::string_view> leading_number(std::string_view text) {
  double number = NAN;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  return {number, trim({end, text.end()})};
}

double parse_rate(std::string_view text) {
  const auto [number, unit] = leading_number(text);
  const double rate = unit == "%" ? number / 100 : number;
  if ((!unit.empty() && unit != "%") || !(rate >= 1e-12 && rate < 1)) {
    fail(EINVAL, "'{}' is not a rate between 0 and 1; write it like 0.1 or 10%", text);
  }
  return rate;
}

uint64_t parse_table_size(std::string_view text) {
  const uint64_t bytes = parse_size(text);
  if (bytes == 0) fail(EINVAL, "a table has at least 1 byte");
  return bytes;
}

uint8_t parse_seed(std::string_view text) {
  const double seed = leading_number(text).first;
  if (!is_number(text) || seed > UINT8_MAX) fail(EINVAL, "'{}' is not a seed from 0 to 255", text);
  return static_cast<uint8_t>(seed);
}

}  // namespace

uint64_t parse_count(std::string_view text) {
  std::string digits;
  for (const std::string_view group : split_at(text, ",_")) {
    // "1,5M" is not 15M.
    digits.append(digits.empty() || (group.size() == 3 && is_number(group)) ? "" : ",")
        .append(group);
  }
  const auto [number, unit] = leading_number(digits);
  const size_t power = std::string_view(" kmg").find(lower_case(unit));
  const double count = number * std::pow(1000, power);
  if (unit.size() > 1 || !(count >= 0 && count <= 1e13) || (unit.empty() && has(text, ".")) ||
      power == std::string_view::npos) {
    fail(EINVAL, "'{}' is not a count; write it like 50000 or 50M", text);
  }
  return std::llround(count);
}

void add_json_flag(Command& command, bool& json) { command.flag("--json", json, "Report in JSON"); }

void add_list_options(Command& command, std::string& path, ListFormat& format) {
  command
      .argument("LIST", path, "Ids or paths, one to a line (default: standard input)",
                Command::kOptional)
      .flag("--literal", format.literal,
            "Each line is exactly one path: spaces and quotes are part of it");
}

void add_sizing_options(Command& command, Sizing& sizing) {
  sizing.seed = static_cast<uint8_t>(random_number());
  command
      .option("--false-positives", "RATE", into(sizing.false_positive_rate, parse_rate),
              "The share of garbage that the filter lets stay (default: 0.1)")
      .option("--size", "SIZE", into(sizing.table_bytes, parse_table_size),
              "The table's exact size, in place of a rate")
      .option("--max-size", "SIZE", into(sizing.cap_bytes, parse_table_size),
              "A cap on the table's size")
      .option("--seed", "0..255", into(sizing.seed, parse_seed), "(default: a random one)");
}

void StampOptions::check_not_empty(uint64_t entries, const std::string& source) const {
  if (entries == 0 && !allow_empty) {
    fail(EINVAL,
         "{} names no piece, so the filter would trash the whole namespace; give --allow-empty if "
         "you mean that",
         source);
  }
}

void add_allow_empty_flag(Command& command, StampOptions& stamp) {
  command.flag("--allow-empty", stamp.allow_empty, "Write a filter even if it keeps nothing");
}

void add_stamp_options(Command& command, StampOptions& stamp, const std::string& default_date) {
  command
      .option("--as-of", "TIME", into(stamp.as_of, parse_time),
              "Pieces uploaded after this are spared (default: " + default_date + ")")
      .option("--margin", "DURATION", into(stamp.margin, parse_duration),
              "And those uploaded this long before (default: the mount's, 72h)");
  add_allow_empty_flag(command, stamp);
}

}  // namespace piecefs
