// Prints damage as it is found, so that there may be any amount of it.
#pragma once

#include <nlohmann/json.hpp>

#include "fs/admin/repair/verdict.h"
#include "tools/cli/command_line.h"

namespace piecefs {

class DamageList {
 public:
  using Json = nlohmann::ordered_json;

  explicit DamageList(bool json) : json_(json) {}

  void print(const Damage& damage);
  // Completes the JSON object, with the members of `rest`.
  void end_json(const Json& rest) const;
  static Json to_json(const Tally& tally);

  uint64_t count() const { return count_; }
  ExitCode exit_code() const { return count_ == 0 ? ExitCode::kSuccess : ExitCode::kDamage; }

 private:
  const bool json_;
  uint64_t count_ = 0;
};

}  // namespace piecefs
