#include "gc/filter/counting_filter.h"

#include <random>

#include "tests/support/support.h"

namespace piecefs {
namespace {

// Small tables, so that counters are shared between ids and between rounds, and some saturate.
TEST(CountingFilter, KeepsWhatAModelKeeps) {
  for (uint8_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    CountingFilter filter({seed, 4, 1 + seed * uint64_t{5}}, "demo", Time());
    std::vector<PieceId> model;
    for (int step = 0; step < 300; ++step) {
      if (model.empty() || random() % 5 < 3) {
        filter.add({&model.emplace_back(numbered_id(random() % 50)), 1});
      } else {
        std::swap(model[random() % model.size()], model.back());
        ASSERT_TRUE(filter.remove(model.back()));
        model.pop_back();
      }
      filter = CountingFilter::decode(filter.encode());
      const BloomFilter flat = filter.flatten();
      for (const PieceId& id : model) ASSERT_TRUE(flat.contains(id)) << int{seed} << " " << step;
      ASSERT_EQ(filter.sum(), sum_of(model));
      ASSERT_EQ(filter.id_count(), model.size());
    }
  }
}

TEST(CountingFilter, ACounterSaturatesAndThenStays) {
  for (const size_t times : {14, 15, 16, 300}) {
    CountingFilter filter({0, 4, 4096}, "demo", Time());
    const std::vector<PieceId> repeats(times, numbered_id(1));
    filter.add(repeats);
    for (const PieceId& id : repeats) ASSERT_TRUE(filter.remove(id));
    EXPECT_EQ(filter.flatten().fill() * 4096 * 8, times < 15 ? 0 : 4) << times;
    EXPECT_FALSE(filter.remove(repeats[0]));
  }
}

TEST(CountingFilter, ARefusedRemovalChangesNothing) {
  CountingFilter filter({0, 4, 8}, "demo", Time());
  for (int i = 0; i < 10; ++i) filter.add(std::vector{numbered_id(i)});
  const std::string before = filter.encode();
  for (int i = 10; i < 200; ++i) {
    if (filter.flatten().contains(numbered_id(i))) continue;
    EXPECT_FALSE(filter.remove(numbered_id(i)));
    ASSERT_EQ(filter.encode(), before);
  }
}

TEST(CountingFilter, AnyDamageToItsFileIsRefused) {
  const std::string bytes = CountingFilter({0, 4, 8}, "demo", Time()).encode();
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] ^= 4;
    EXPECT_EQ(error_of([&] { CountingFilter::decode(flipped); }).code(), EINVAL) << at;
    EXPECT_EQ(error_of([&] { CountingFilter::decode(bytes.substr(0, at)); }).code(), EINVAL) << at;
  }
}

TEST(CountingFilter, SumsAreReadModulo2To64) {
  EXPECT_EQ(parse_id_sum(" -1"), UINT64_MAX);
  EXPECT_EQ(parse_id_sum("18446744073709551621"), 5);
  EXPECT_EQ(error_of([] { parse_id_sum("1e19"); }).code(), EINVAL);
}

}  // namespace
}  // namespace piecefs
