#include "tools/cli/repair/damage_list.h"

#include <fmt/core.h>

#include "util/text.h"

namespace piecefs {
namespace {

constexpr const char* kJsonStart = "{\"damage\":[";

}  // namespace

void DamageList::print(const Damage& damage) {
  static constexpr std::array kKinds{"index", "content", "storj", "leak"};
  if (json_) {
    const Json entry{{"kind", kKinds.at(static_cast<size_t>(damage.kind))},
                     {"place", as_utf8(damage.place)},
                     {"cause", as_utf8(damage.cause)}};
    fmt::print("{}\n  {}", count_ == 0 ? kJsonStart : ",", entry.dump());
  } else {
    fmt::print("{}: {}\n", printable(damage.place), printable(damage.cause));
  }
  ++count_;
}

void DamageList::end_json(const Json& rest) const {
  fmt::print("{}],\n\"problems\":{},{}\n", count_ == 0 ? kJsonStart : "", count_,
             rest.dump().substr(1));
}

DamageList::Json DamageList::to_json(const Tally& tally) {
  return {{"pieces", tally.pieces}, {"bytes", tally.bytes}};
}

}  // namespace piecefs
