#include "fs/store/catalog/locator.h"

#include <random>

#include "fs/store/catalog/current_locator.h"
#include "fs/store/catalog/names.h"
#include "fs/store/catalog/spelling.h"
#include "tests/support/support.h"
#include "util/text.h"

namespace piecefs {
namespace {

using testing::Contains;

bool always_needed(const Sighting&) { return true; }

std::vector<Locator::Entry> random_entries(size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Locator::Entry> entries(count);
  for (size_t i = 0; i < count; ++i) {
    const Seq seq = first_seq(random() % 3) + i;
    const Sighting packed{seq, 1 + random() % 1000, random() >> 20, 1 + random() % 1030};
    entries[i] = {random(), i % 5 == 0 ? Sighting{seq} : packed};
  }
  return entries;
}

TEST(Locators, LackNoVersionAndSeldomOfferAnother) {
  const auto entries = random_entries(30'000, 1);
  Locator locator(0, 256 * 1024 * 11);
  ASSERT_TRUE(locator.add(entries, always_needed));
  ASSERT_TRUE(locator.add(random_entries(230'000, 2), always_needed));
  EXPECT_EQ(locator.share_covered(), 1);
  for (const auto& [hash, sighting] : entries) ASSERT_THAT(locator.find(hash), Contains(sighting));
  size_t others = 0;
  for (const auto& absent : random_entries(20'000, 3))
    others += locator.find(absent.name_hash).size();
  EXPECT_LT(others, 20);
  EXPECT_FALSE(locator.add(random_entries(10'000, 4), always_needed)) << "it is full";
}

TEST(Locators, CallNoNameAbsentWhileOneIsFullOrBeingBuilt) {
  constexpr uint64_t kBytes = 16 * kMiB;
  CurrentLocator current(always_needed);
  const auto row = [](Seq seq) { return LedgerRow{.seq = seq, .name = {3, std::to_string(seq)}}; };
  const auto find = [&](Seq seq) { return current.find(name_key(row(seq).name)); };
  current.begin_build();
  current.note({{row(1)}});
  EXPECT_EQ(find(1), std::nullopt);
  current.end_build(std::make_unique<Locator>(0, kBytes));
  EXPECT_THAT(find(1).value(), Contains(Sighting{1})) << "it came during the build";

  Seq last = 1;
  while (current.share_covered() && last < 1'000'000) current.note({{row(++last)}});
  EXPECT_EQ(find(last), std::nullopt) << "it did not fit";
  current.begin_build();
  current.note({{row(++last)}});
  current.end_build(nullptr);
  EXPECT_EQ(find(last), std::nullopt);
}

TEST(Locators, GiveBackNeighboursAsTheyCame) {
  auto entries = random_entries(1000, 1);
  for (uint64_t i = 0; i < entries.size(); ++i) {
    entries[i].sighting = i % 11 == 0 ? Sighting{i} : Sighting{i, 5 + i + i / 7, 3 * i + i / 5, 3};
  }
  Locator locator(entries.size(), 16 * kMiB);
  ASSERT_TRUE(locator.add(entries, always_needed));
  for (const auto& [hash, sighting] : entries) ASSERT_THAT(locator.find(hash), Contains(sighting));
}

TEST(Locators, ShortOfMemoryCoverSomeNamesWhole) {
  const auto entries = random_entries(100'000, 1);
  Locator locator(entries.size(), kMiB);
  ASSERT_TRUE(locator.add(entries, always_needed));
  size_t covered = 0;
  for (const auto& [hash, sighting] : entries) {
    if (!locator.covers(hash)) continue;
    ++covered;
    ASSERT_THAT(locator.find(hash), Contains(sighting));
  }
  EXPECT_NEAR(covered, locator.share_covered() * entries.size(), 1000);
  EXPECT_NEAR(locator.share_covered(), 0.26, 0.01);

  Locator none(entries.size(), 0);
  EXPECT_TRUE(none.add(entries, always_needed));
  EXPECT_FALSE(none.covers(entries.front().name_hash));
}

TEST(Locators, ANameThatIsWrittenAgainAndAgainKeepsOnlyWhatIsNeeded) {
  Locator locator(0, 100 * kMiB);
  const auto only_the_first = [](const Sighting& sighting) { return sighting.seq == 0; };
  for (Seq seq = 0; seq < 1000; ++seq) locator.add({{Locator::Entry{77, {seq}}}}, only_the_first);
  EXPECT_THAT(locator.find(77), ElementsAre(Sighting{0}, Sighting{999}));
}

TEST(Locators, ABlockOfTheLedgerGivesWhatItsRowsGave) {
  const PieceId id = numbered_id(5);
  const std::string storj = storj_path(id).substr(3);
  std::vector<LedgerRow> rows;
  for (const std::string& leaf : {storj, storj.substr(0, 50), to_hex(id), std::string("a.jpg")}) {
    // In another directory a name that looks like an id is not its piece's.
    for (const PieceId& its_id : {id, numbered_id(6)}) {
      rows.push_back({rows.size(), its_id, {}, 300'000, {9, 90}, {300, leaf}, rows.size()});
    }
  }
  const std::string encoded = LedgerBlock::encode(rows);
  std::string room;
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto stored = Locator::Entry::of(LedgerBlock(encoded), row, room);
    EXPECT_EQ(stored.name_hash, Locator::Entry::of(rows[row]).name_hash) << row;
    EXPECT_EQ(stored.sighting, (row == 0 ? Sighting{0} : Sighting{row, row, 9, 74})) << row;
  }
}

}  // namespace
}  // namespace piecefs
