// Counting entries, and judging the count through false positives and samples.
#include <random>

#include "fs/store/base/departure_log.h"
#include "gc/sweep/entry_check.h"
#include "tests/support/mount_test.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

// A filter of `listed` ids meets a store that lacks `missing` of them, and has `garbage` others.
EntryCheck simulate(uint64_t round, uint64_t listed, uint64_t missing, uint64_t garbage,
                    const Sizing& sizing, uint64_t limit = DistinctIds::kUsualLimit) {
  std::mt19937_64 random(round);
  std::vector<PieceId> ids(listed + garbage);
  for (PieceId& id : ids)
    id = std::bit_cast<PieceId>(std::array{random(), random(), random(), random()});
  BloomFilter filter(choose_shape(listed, sizing));
  filter.add(std::span(ids).first(listed));
  DistinctIds entries(limit);
  for (const PieceId& id : std::span(ids).first(listed)) entries.add(id);
  const EntryCount count = entries.count();
  DistinctIds matched(DistinctIds::kUsualLimit, DistinctIds::level_to_compare(count));
  uint64_t unmatched = 0;
  for (const PieceId& id : std::span(ids).subspan(missing)) {
    if (filter.contains(id)) {
      matched.add(id);
    } else {
      ++unmatched;
    }
  }
  return check_entries(count, matched.count(), unmatched, filter.false_positive_rate());
}

TEST(CountOfEntries, FalsePositivesNeitherFailARightListNorHideAWrongOne) {
  for (uint64_t round = 0; round < 20; ++round) {
    const Sizing thrifty{.false_positive_rate = 0.1, .seed = static_cast<uint8_t>(round * 13)};
    EXPECT_FALSE(simulate(round, 8000, 0, 8000, thrifty).fails()) << round;
    const EntryCheck wrong = simulate(round, 8000, 400, 8000, thrifty);
    EXPECT_TRUE(wrong.fails()) << round;
    EXPECT_NEAR(wrong.missing, 400, 130) << round;
  }
}

TEST(CountOfEntries, BothSidesCountTheSameSample) {
  const EntryCheck right = simulate(1, 30'000, 0, 3000, {}, 4096);
  EXPECT_NEAR(right.entries, 30'000, 2000);
  EXPECT_NE(right.entries, 30'000);
  EXPECT_EQ(right.missing, 0);
  EXPECT_NEAR(simulate(1, 30'000, 800, 3000, {}, 4096).surely_missing, 800, 300);
}

TEST(DefaultTable, IsAsExactAs32MegabytesAllowAndNeverWorseThanATenth) {
  const auto rate = [](uint64_t ids) {
    return expected_false_positive_rate(choose_shape(ids, {}), ids);
  };
  EXPECT_NEAR(choose_shape(1'000'000, {}).table_bytes, 5'400'000, 50'000);
  EXPECT_LT(rate(1'000'000), 1.1e-9);
  EXPECT_LE(choose_shape(20'000'000, {.seed = 255}).table_bytes, 32'000'000);
  EXPECT_LT(rate(20'000'000), 0.003);
  for (const uint64_t ids : {50'000'000, 53'000'000, 500'000'000}) EXPECT_LE(rate(ids), 0.1);
}

using Departures = ScratchTest;

TEST_F(Departures, OutlastATornWriteAndStayWithinTheirLimit) {
  const File directory = File::open(scratch_, O_RDONLY | O_DIRECTORY);
  const Time start = system_clock().now();
  const auto add = [&](uint64_t key) {
    const Departure departure{bytes_of(key), start, start + std::chrono::seconds(key)};
    DepartureLog(directory, "gone", sizeof key).add("ns", {&departure, 1});
  };
  const auto keys_since = [&](const char* namespace_name, int seconds) {
    std::set<uint64_t> keys;
    DepartureLog(directory, "gone", sizeof(uint64_t))
        .for_each(namespace_name, start + std::chrono::seconds(seconds),
                  [&](const Departure& gone) { keys.insert(load<uint64_t>(gone.key.data())); });
    return keys;
  };
  add(1);
  add(2);
  output_of("truncate -s -3 gone-1");
  add(3);
  EXPECT_THAT(keys_since("ns", 0), ElementsAre(1, 3));
  EXPECT_THAT(keys_since("ns", 2), ElementsAre(3));
  EXPECT_THAT(keys_since("other", 0), IsEmpty());
  output_of("truncate -s 4M gone-{1..16}");
  add(4);
  EXPECT_EQ(files_below(scratch_).size(), 16);
  EXPECT_THAT(keys_since("ns", 0), ElementsAre(4));
}

}  // namespace
}  // namespace piecefs
