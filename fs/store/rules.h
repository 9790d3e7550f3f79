// What a store keeps to, for all of it or for one namespace. docs/gc.md describes each.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "gc/filter/quota.h"
#include "gc/sweep/glob.h"
#include "util/clock.h"

namespace piecefs {

// As they were typed, by key. Only `keep` has several values.
using RuleTexts = std::multimap<std::string, std::string>;

struct Rules {
  static constexpr std::array<std::string_view, 9> kKeys{
      "retention", "margin", "capacity", "keep", "max-trash", "rescue", "prune", "node", "paused"};

  // EINVAL names the rule that is wrong.
  void apply(const RuleTexts& texts);
  // Those that have a value.
  RuleTexts texts() const;
  // `path` is below the namespace.
  bool keeps(std::string_view path) const;

  Duration retention = std::chrono::days(7);
  Duration margin = std::chrono::hours(72);
  std::optional<uint64_t> capacity_bytes;
  std::vector<Glob> keep;
  std::optional<Quota> max_trash;
  bool rescue = false;
  bool prune = false;
  std::string node;
  bool paused = false;
};

[[noreturn]] void fail_unknown_rule(std::string_view key);

// By namespace. The empty name has those of the whole store.
using RuleTable = std::map<std::string, RuleTexts, std::less<>>;

}  // namespace piecefs
