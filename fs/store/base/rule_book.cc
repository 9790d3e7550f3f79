#include "fs/store/base/rule_book.h"

#include <algorithm>

#include "fs/store/base/sealed_file.h"
#include "fs/store/codec.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr const char* kRulesFile = "rules";
constexpr size_t kLargestRulesBytes = kMiB;

RuleTable decode_rules(std::string_view bytes) {
  RuleTable table;
  for (Decoder decoder(bytes); !decoder.rest().empty();) {
    std::string namespace_name;
    std::string key;
    std::string value;
    decoder(namespace_name, key, value);
    table[namespace_name].emplace(key, value);
  }
  return table;
}

std::string encode_rules(const RuleTable& table) {
  std::string bytes;
  for (const auto& [namespace_name, texts] : table) {
    for (const auto& [key, value] : texts) bytes += encode(namespace_name, key, value);
  }
  return bytes;
}

void check_keys(const std::string& namespace_name, const RuleTexts& changes) {
  for (const auto& [key, value] : changes) {
    if (!std::ranges::contains(Rules::kKeys, key)) fail_unknown_rule(key);
    if (key != "keep" && changes.count(key) > 1) fail(EINVAL, "{} is given twice", key);
    if ((key == "capacity" || key == "paused") && !namespace_name.empty()) {
      fail(EINVAL, "{} is a rule of the whole store, and not of a namespace", key);
    }
  }
}

}  // namespace

RuleBook::RuleBook(const File& directory, const Settings& settings)
    : directory_(directory), settings_(settings) {
  try {
    state_ = state_for(decode_rules(read_sealed_file(directory_, kRulesFile)));
  } catch (const Error& error) {
    const std::shared_ptr<State> without_rules = state_for({{"", {{"paused", "on"}}}});
    without_rules->loss = error.what();
    state_ = without_rules;
  }
}

std::shared_ptr<RuleBook::State> RuleBook::state_for(RuleTable table) const {
  auto state = std::make_shared<State>();
  Rules of_store;
  of_store.apply(table[""]);
  if (settings_.retention) of_store.retention = *settings_.retention;
  if (settings_.margin) of_store.margin = *settings_.margin;
  if (settings_.capacity_bytes) of_store.capacity_bytes = settings_.capacity_bytes;
  for (const auto& [namespace_name, texts] : table) {
    Rules& rules = state->in_force[namespace_name] = of_store;
    if (!namespace_name.empty()) rules.apply(texts);
  }
  state->table = std::move(table);
  return state;
}

std::shared_ptr<const RuleBook::State> RuleBook::current() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

std::shared_ptr<const Rules> RuleBook::of(std::string_view namespace_name) const {
  const std::shared_ptr<const State> state = current();
  const auto own = state->in_force.find(namespace_name);
  return {state, own != state->in_force.end() ? &own->second : &state->in_force.at("")};
}

RuleTable RuleBook::table() const { return current()->table; }

std::string RuleBook::why_paused() const {
  const std::shared_ptr<const State> state = current();
  if (!state->in_force.at("").paused) return "";
  const std::string cause =
      state->loss.empty()
          ? "the rule `paused` is on"
          : fmt::format("the store's rules are lost ({}), and have to be set again", state->loss);
  return fmt::format("{}; `piecefs set {} paused=off` lets sweeps run", cause,
                     pasteable_word(settings_.mount_point));
}

void RuleBook::change(const std::string& namespace_name, const RuleTexts& changes) {
  check_keys(namespace_name, changes);
  const std::lock_guard changing(change_mutex_);
  RuleTable changed = table();
  RuleTexts& texts = changed[namespace_name];
  for (const auto& [key, value] : changes) texts.erase(key);
  for (const auto& [key, value] : changes) {
    if (!value.empty()) texts.emplace(key, value);
  }
  if (texts.empty()) changed.erase(namespace_name);
  const std::string bytes = encode_rules(changed);
  if (bytes.size() > kLargestRulesBytes) fail(EFBIG, "the rules are over the limit of 1 MiB");
  const std::shared_ptr<const State> state = state_for(std::move(changed));
  write_sealed_file(directory_, kRulesFile, bytes);
  const std::lock_guard lock(mutex_);
  state_ = state;
}

}  // namespace piecefs
