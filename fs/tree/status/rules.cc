// What `piecefs set` shows.
#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

bool is_overridden(const Settings& settings, std::string_view key) {
  return (key == "retention" && settings.retention) || (key == "margin" && settings.margin) ||
         (key == "capacity" && settings.capacity_bytes);
}

std::string rule_line(std::string_view key, const std::string& value, std::string_view remark) {
  const std::string pair = printable(fmt::format("{}={}", key, value));
  return remark.empty() ? fmt::format("  {}\n", pair)
                        : fmt::format("  {:<24}  ({})\n", pair, remark);
}

// Each value as it was typed, unless it is a default or an option.
std::string rules_in_force(const Store& store, const std::string& namespace_name) {
  RuleTable stored = store.stored_rules();
  const RuleTexts& of_store = stored[""];
  const RuleTexts own = namespace_name.empty() ? RuleTexts() : stored[namespace_name];
  const RuleTexts in_force = store.rules_of(namespace_name)->texts();
  std::string text;
  for (const std::string_view key : Rules::kKeys) {
    size_t shown = 0;
    const auto show = [&](const RuleTexts& texts, std::string_view remark) {
      for (const auto& [its_key, value] : texts) {
        if (its_key != key) continue;
        text += rule_line(key, value, remark);
        ++shown;
      }
    };
    show(own, "");
    if (shown > 0 && key != "keep") continue;
    if (is_overridden(store.settings, key)) {
      show(in_force, "this mount's option");
      show(of_store, "the store's, which that overrides");
      continue;
    }
    show(of_store, namespace_name.empty() ? "" : "the store's");
    if (shown == 0) show(in_force, "the default");
    if (shown == 0) text += rule_line(key, "", "none");
  }
  return text;
}

}  // namespace

std::string render_rules(const Store& store, const std::string& namespace_name) {
  if (!namespace_name.empty()) {
    return fmt::format("Rules of {}:\n{}", namespace_label(namespace_name),
                       rules_in_force(store, namespace_name));
  }
  std::string text = "Rules of the store:\n" + rules_in_force(store, "");
  for (const auto& [name, texts] : store.stored_rules()) {
    if (name.empty()) continue;
    text += fmt::format("\nOwn rules of {}:\n", namespace_label(name));
    for (const auto& [key, value] : texts) text += rule_line(key, value, "");
  }
  return text;
}

}  // namespace piecefs
