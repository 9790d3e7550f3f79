#include "fs/store/rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

bool parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "on" || word == "true" || word == "yes" || word == "1") return true;
  if (word == "off" || word == "false" || word == "no" || word == "0") return false;
  fail(EINVAL, "it is either on or off");
}

void apply_rule(const std::string& key, const std::string& value, Rules& rules) {
  if (key == "retention") {
    rules.retention = parse_duration(value);
  } else if (key == "margin") {
    rules.margin = parse_duration(value);
  } else if (key == "capacity") {
    rules.capacity_bytes = parse_size(value);
  } else if (key == "keep") {
    rules.keep.emplace_back(value);
  } else if (key == "max-trash") {
    rules.max_trash = Quota::parse(value);
  } else if (key == "rescue") {
    rules.rescue = parse_switch(value);
  } else if (key == "prune") {
    rules.prune = parse_switch(value);
  } else if (key == "node") {
    rules.node = value;
  } else if (key == "paused") {
    rules.paused = parse_switch(value);
  } else {
    fail_unknown_rule(key);
  }
}

}  // namespace

void fail_unknown_rule(std::string_view key) {
  fail(EINVAL, "there is no rule '{}'; there are {}", key, fmt::join(Rules::kKeys, ", "));
}

void Rules::apply(const RuleTexts& texts) {
  for (const auto& [key, value] : texts) {
    try {
      apply_rule(key, value, *this);
    } catch (const Error& error) {
      fail(EINVAL, "{}={}: {}", key, value.substr(0, 200), error.what());
    }
  }
}

RuleTexts Rules::texts() const {
  RuleTexts all{{"retention", format_duration(retention)},
                {"margin", format_duration(margin)},
                {"rescue", rescue ? "on" : "off"},
                {"prune", prune ? "on" : "off"},
                {"paused", paused ? "on" : "off"}};
  if (capacity_bytes) all.emplace("capacity", format_size(*capacity_bytes));
  for (const Glob& glob : keep) all.emplace("keep", glob.pattern());
  if (max_trash) all.emplace("max-trash", max_trash->text());
  if (!node.empty()) all.emplace("node", node);
  return all;
}

bool Rules::keeps(std::string_view path) const {
  return std::ranges::any_of(keep, [&](const Glob& glob) { return glob.matches(path); });
}

}  // namespace piecefs
