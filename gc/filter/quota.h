// A limit as people give it: a number, or a share of some whole.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace piecefs {

struct Quota {
  // "5000", "5,000", "5k" or "10%". EINVAL for anything else.
  static Quota parse(std::string_view text);
  static constexpr Quota percent(uint64_t number) { return {number * 10'000, true}; }

  // Rounded down.
  uint64_t of(uint64_t whole) const;
  std::string text() const;
  bool operator==(const Quota&) const = default;

  uint64_t amount = 0;  // of a share, in millionths
  bool is_share = false;
};

}  // namespace piecefs
