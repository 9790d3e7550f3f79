// The store's rules. They have a file of their own, so that a rebuild of the index keeps them.
//
// A namespace's own rule comes first, then the mount's option, and then the store's rule.
#pragma once

#include <memory>
#include <mutex>

#include "fs/store/rules.h"
#include "fs/store/settings.h"
#include "util/file.h"

namespace piecefs {

// Thread-safe.
class RuleBook {
 public:
  RuleBook(const File& directory, const Settings& settings);

  // Those in force. The empty name gives the store's. It never waits for the disk.
  std::shared_ptr<const Rules> of(std::string_view namespace_name) const;
  RuleTable table() const;
  // Empty unless no sweep may run. Damage to the file sets the rule `paused`, as it may have had
  // `keep` rules.
  std::string why_paused() const;

  // Replaces all values of each key, durably, or none. An empty value only removes.
  void change(const std::string& namespace_name, const RuleTexts& changes);

 private:
  struct State {
    RuleTable table;
    std::map<std::string, Rules, std::less<>> in_force;
    std::string loss;
  };

  std::shared_ptr<State> state_for(RuleTable table) const;
  std::shared_ptr<const State> current() const;

  const File& directory_;
  const Settings& settings_;
  std::mutex change_mutex_;
  mutable std::mutex mutex_;  // guards state_; innermost
  std::shared_ptr<const State> state_;
};

}  // namespace piecefs
