#include <algorithm>

#include "gc/filter/filter_file.h"
#include "tests/gc/hashless_filter.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

std::vector<PieceId> random_ids(uint64_t seed, size_t count) {
  std::vector<PieceId> ids(count);
  std::memcpy(ids.data(), sample_content(seed, count * sizeof(PieceId)).data(),
              count * sizeof(PieceId));
  return ids;
}

std::vector<PieceId> contained_in(const BloomFilter& filter, const std::vector<PieceId>& ids) {
  std::vector<uint8_t> found(ids.size());
  filter.probe(ids, found);
  std::vector<PieceId> contained;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (found[i] != 0) contained.push_back(ids[i]);
  }
  return contained;
}

BloomFilter filter_of(const std::vector<PieceId>& ids, const Sizing& sizing) {
  BloomFilter filter(choose_shape(ids.size(), sizing));
  filter.add(ids);
  return filter;
}

double share_contained(const BloomFilter& filter, const std::vector<PieceId>& ids) {
  return static_cast<double>(contained_in(filter, ids).size()) / static_cast<double>(ids.size());
}

TEST(BloomFilter, NeverDeniesAnIdThatWasAdded) {
  for (int seed = 0; seed < 256; ++seed) {
    const std::vector<PieceId> ids = random_ids(seed, 1 + seed * 3);
    BloomFilter filter(FilterShape{static_cast<uint8_t>(seed), static_cast<uint8_t>(1 + seed % 40),
                                   1 + uint64_t{17} * seed});
    filter.add(ids);
    EXPECT_EQ(share_contained(filter, ids), 1) << seed;
  }
}

TEST(BloomFilter, HasTheFalsePositiveRateThatWasAsked) {
  const std::vector<PieceId> live = random_ids(1, 50'000);
  const std::vector<PieceId> garbage = random_ids(2, 400'000);
  for (const double rate : {0.1, 0.01, 0.001}) {
    const BloomFilter filter = filter_of(live, {.false_positive_rate = rate, .seed = 77});
    const double measured = share_contained(filter, garbage);
    EXPECT_NEAR(measured, rate, rate * 0.15);
    EXPECT_NEAR(filter.false_positive_rate(), measured, rate * 0.15);
    EXPECT_NEAR(expected_false_positive_rate(filter.shape(), live.size()), measured, rate * 0.15);
  }
}

TEST(BloomFilter, AMillionIdsAtTenBitsTakeSevenHashesAndLetOnePercentThrough) {
  const std::vector<PieceId> live = random_ids(1, 1'000'000);
  const BloomFilter filter = filter_of(live, {.table_bytes = 1'250'000});
  EXPECT_EQ(filter.shape().hash_count, 7);
  EXPECT_EQ(share_contained(filter, live), 1);
  EXPECT_NEAR(share_contained(filter, random_ids(2, 200'000)), 0.0082, 0.001);
}

// Seed 9 repeats three of seed 0's four rounds, and seed 128 all of them.
TEST(BloomFilter, AnotherSeedLetsOtherGarbageThrough) {
  const std::vector<PieceId> live = random_ids(1, 20'000);
  const auto survivors =
      contained_in(filter_of(live, {.false_positive_rate = 0.1}), random_ids(2, 50'000));
  for (int seed = 1; seed < 256; ++seed) {
    EXPECT_LT(share_contained(
                  filter_of(live, {.false_positive_rate = 0.1, .seed = static_cast<uint8_t>(seed)}),
                  survivors),
              0.13)
        << seed;
  }
}

TEST(FilterShape, HonoursTheMinimumTheSizeAndTheCap) {
  EXPECT_EQ(choose_shape(2, {}), (FilterShape{0, 32, 4096}));
  EXPECT_EQ(choose_shape(2, {.table_bytes = 1}).table_bytes, 1);
  EXPECT_NEAR(choose_shape(50'000'000, {.false_positive_rate = 0.1}).table_bytes, 30e6, 0.2e6);
  const FilterShape capped = choose_shape(50'000'000, {.cap_bytes = 10'000'000, .seed = 200});
  EXPECT_EQ(capped, (FilterShape{200, 1, 9'999'800}));
  EXPECT_EQ(error_of([] { choose_shape(2'000'000'000, {}); }).code(), EFBIG);
}

FilterFile small_file() {
  return {.filter = filter_of(random_ids(1, 20), {.table_bytes = 150, .seed = 3}),
          .date = Time(1'796'083'200s + 5ns),
          .namespace_name = "demo",
          .margin = 90s};
}

TEST(FilterFile, ComesBackAsItWasWrittenUnderAnyName) {
  const FilterFile read =
      decode_filter_file(encode_filter_file(small_file()),
                         "ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa-1.pb");
  EXPECT_EQ(read.filter.encoded(), small_file().filter.encoded());
  EXPECT_EQ(read.date, small_file().date);
  EXPECT_EQ(read.namespace_name, "demo");
  EXPECT_EQ(read.margin, 90s);
}

TEST(FilterFile, EveryTruncationBitFlipAndAdditionIsRefused) {
  const auto refusal = [](const std::string& bytes) {
    return error_of([&] { decode_filter_file(bytes, ""); }).code();
  };
  FilterFile file = small_file();
  for (const auto margin : {file.margin, std::optional<Duration>()}) {
    file.margin = margin;
    const std::string bytes = encode_filter_file(file);
    ASSERT_EQ(refusal(bytes), 0);
    EXPECT_EQ(refusal(bytes + bytes), EINVAL);
    EXPECT_EQ(refusal(bytes + "\n"), EINVAL);
    for (size_t at = 0; at < bytes.size(); ++at) {
      EXPECT_EQ(refusal(bytes.substr(0, at)), EINVAL) << "cut at " << at;
      for (int bit = 0; bit < 8; ++bit) {
        std::string flipped = bytes;
        flipped[at] = static_cast<char>(flipped[at] ^ 1 << bit);
        EXPECT_EQ(refusal(flipped), EINVAL) << "byte " << at << ", bit " << bit;
      }
    }
  }
}

TEST(FilterFile, IsNotWrittenWithADateThatCouldNotBeRead) {
  FilterFile file = small_file();
  file.date = Time();
  EXPECT_THAT(error_of([&] { encode_filter_file(file); }).what(), HasSubstr("1970"));
}

TEST(FilterFile, TheHeadOfALongFilterAllowsAllOfIt) {
  for (const uint64_t table_bytes : {kFilterHeadBytes, 16 * kKiB - 4, 16 * kKiB, 3 * kMiB}) {
    const std::string storjs = hashless_filter(table_bytes, 100);
    const std::string ours =
        encode_filter_file({decode_filter_file(storjs, "").filter, small_file().date, "demo"});
    for (const std::string& bytes : {storjs, ours}) {
      const uint64_t most_bytes = check_filter_head(bytes.substr(0, kFilterHeadBytes));
      EXPECT_GE(most_bytes, bytes.size());
      EXPECT_LE(most_bytes, bytes.size() + 64 * kKiB);
    }
  }
}

TEST(BloomFilter, RandomIdsLeaveNoUnlikelyGapAtAnyFill) {
  for (int seed = 0; seed < 256; ++seed) {
    for (const int ids : {0, 1, 2, 10, 100, 1000}) {
      const uint64_t table_bytes = seed % 2 == 0 ? 1 + seed * seed : 1 << seed % 17;
      const std::string bytes = hashless_filter(table_bytes, ids, static_cast<uint8_t>(seed));
      EXPECT_FALSE(decode_filter_file(bytes, "").filter.has_unlikely_gap()) << seed << ", " << ids;
    }
  }
}

TEST(BloomFilter, ABlankEndIsAnUnlikelyGap) {
  BloomFilter filter = decode_filter_file(hashless_filter(900, 1500), "").filter;
  std::ranges::fill(filter.table().last(20), 0);
  EXPECT_TRUE(filter.has_unlikely_gap());
}

}  // namespace
}  // namespace piecefs
