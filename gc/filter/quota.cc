#include "gc/filter/quota.h"

#include <cmath>

#include "gc/lists/words.h"
#include "util/error.h"

namespace piecefs {
namespace {

constexpr uint64_t kMillion = 1'000'000;
constexpr double kMillionthsPerPercent = 10'000;

}  // namespace

Quota Quota::parse(std::string_view text) {
  const auto [number, unit] = leading_number(trim(text));
  if (unit == "%" && number >= 0 && number <= 100) {
    return {static_cast<uint64_t>(std::llround(number * kMillionthsPerPercent)), true};
  }
  try {
    return {parse_count(text)};
  } catch (const Error&) {
    fail(EINVAL, "{} is no count or share; write it like 5000 or 10%", excerpt(text));
  }
}

uint64_t Quota::of(uint64_t whole) const { return is_share ? whole * amount / kMillion : amount; }

std::string Quota::text() const {
  if (!is_share) return std::to_string(amount);
  return fmt::format("{}%", static_cast<double>(amount) / kMillionthsPerPercent);
}

}  // namespace piecefs
