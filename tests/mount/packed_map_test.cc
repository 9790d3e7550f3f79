#include "fs/fuse/packed_map.h"

#include <random>

#include "tests/support/support.h"

namespace piecefs {
namespace {

TEST(PackedMap, AgreesWithAPlainMap) {
  using Values = PackedMap<2>::Values;
  std::mt19937_64 random(1);
  PackedMap<2> packed;
  std::map<uint64_t, Values> plain;
  for (uint64_t step = 0; step < 20'000; ++step) {
    // Keys at both ends of the range, and phases in which the map grows and shrinks.
    const uint64_t key = random() % 1000 - 500;
    const bool growing = step / 5000 % 2 == 0;
    const auto known = plain.find(key);
    ASSERT_EQ(packed.find(key), known != plain.end() ? std::optional(known->second) : std::nullopt);
    const auto text_for = [](const Values& values) { return std::string(values[0] % 256, 'x'); };
    if (known != plain.end()) {
      ASSERT_EQ(packed.text_of(key), text_for(known->second));
    }
    if (random() % 100 < (growing ? 80 : 2)) {
      plain[key] = {random(), step};
      packed.put(key, plain[key], text_for(plain[key]));
    } else {
      plain.erase(key);
      packed.erase(key);
    }
  }
}

}  // namespace
}  // namespace piecefs
