#include "tools/cli/filter/options.h"

#include "gc/namespace_name.h"
#include "util/error.h"

namespace piecefs {
namespace {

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

uint64_t parse_exact_table_size(std::string_view text) {
  // This refuses a size that no filter can have.
  return choose_shape(1, {.table_bytes = parse_table_size(text)}).table_bytes;
}

uint8_t parse_seed(std::string_view text) {
  const double seed = leading_number(text).first;
  if (!is_number(text) || seed > UINT8_MAX) fail(EINVAL, "'{}' is not a seed from 0 to 255", text);
  return static_cast<uint8_t>(seed);
}

}  // namespace

std::string parse_column(std::string_view text) {
  if (made_of(text, "0")) fail(EINVAL, "columns are numbered from 1");
  return std::string(text);
}

void add_json_flag(Command& command, bool& json) { command.flag("--json", json, "Report in JSON"); }

void add_list_options(Command& command, std::string& path, ListFormat& format) {
  command.argument("LIST", path, "Ids or paths, one to a line (default: standard input)",
                   Command::kOptional);
  add_list_format_options(command, format);
}

void add_list_format_options(Command& command, ListFormat& format) {
  command
      .option("--column", "NAME|N", into(format.column, parse_column),
              "The list is a table, with the pieces in this column")
      .flag("--literal", format.literal,
            "Each line is exactly one path: spaces and quotes are part of it");
}

void add_sizing_options(Command& command, Sizing& sizing, const std::string& default_rate) {
  command
      .option("--false-positives", "RATE", into(sizing.false_positive_rate, parse_rate),
              "The share of garbage that the filter lets stay (default: " + default_rate + ")")
      .option("--size", "SIZE", into(sizing.table_bytes, parse_exact_table_size),
              "The table's exact size, in place of a rate")
      .option("--max-size", "SIZE", into(sizing.cap_bytes, parse_table_size),
              "A cap on the table's size");
}

std::shared_ptr<const bool> add_seed_option(Command& command, Sizing& sizing) {
  sizing.seed = static_cast<uint8_t>(random_number());
  const auto is_given = std::make_shared<bool>(false);
  const auto set = [&sizing, is_given](const std::string& text) {
    sizing.seed = parse_seed(text);
    *is_given = true;
  };
  command.option("--seed", "0..255", set, "Decides which garbage stays (default: a random one)");
  return is_given;
}

void add_namespace_option(Command& command, ListFormat& format) {
  command.option("--namespace", "NS", into(format.namespace_name, parse_namespace),
                 "The directory in blobs/ that holds the pieces", Command::kRequired);
}

void add_allow_missing_option(Command& command, std::optional<Quota>& allowed,
                              const std::string& usual) {
  command.option(
      "--allow-missing", "N|P%", into(allowed, Quota::parse),
      "How many entries may name no piece before the sweep is held (default: " + usual + ")");
}

void add_allow_empty_flag(Command& command, StampOptions& stamp) {
  command.flag("--allow-empty", stamp.allow_empty, "Go on even if nothing would be kept");
}

void add_stamp_options(Command& command, StampOptions& stamp, const std::string& default_date) {
  command
      .option("--as-of", "TIME", into(stamp.as_of, parse_time),
              "Pieces uploaded after this are spared (default: " + default_date + ")")
      .option("--margin", "DURATION", into(stamp.margin, parse_duration),
              "And those uploaded this long before (default: the store's rule, or 72h)");
  add_allow_missing_option(command, stamp.allowed_missing, "0, or 10% for a fleet");
  add_allow_empty_flag(command, stamp);
}

}  // namespace piecefs
