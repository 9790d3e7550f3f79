// Holds and heals, over several sweeps.
#include "tests/store/store_test.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

class Defences : public StoreTest {
 protected:
  void SetUp() override {
    settings_.hold = true;
    create();
  }

  // Pieces are named by numbers, and both ends of a range count.
  void upload_range(int first, int last, std::string_view content = "") {
    for (int i = first; i <= last; ++i) upload(fmt::format("ns/{}", i), content);
  }
  Sweep sweep_range(int first, int last, const FilterShape& shape) {
    clock_.advance(1s);
    FilterFile file{BloomFilter(shape), clock_.now(), "ns"};
    for (int i = first; i <= last; ++i) file.filter.add({{piece_id(std::to_string(i))}});
    return store_->sweeper->submit(loaded_filter(encode_filter_file(file), "test"),
                                   Sweeper::kNoTimeout);
  }
  Sweep sweep_exactly(int first, int last) { return sweep_range(first, last, {3, 16, 100'003}); }
  Sweep record_of(uint64_t number) {
    const ReadTransaction transaction(store_->index);
    return store_->catalog.sweeps.at(number);
  }
};

TEST_F(Defences, HealBringsBackTheNewestVersionOfAName) {
  for (const char* content : {"v1", "v2"}) {
    upload_range(1, 5, content);
    sweep_exactly(0, 0);
  }
  EXPECT_EQ(sweep_exactly(1, 5).healed.pieces, 5);
  for (const auto& [path, content] : files(kBlobsRoot)) EXPECT_EQ(content, "v2") << path;
}

TEST_F(Defences, HealLeavesAVersionWhoseSuccessorStaysInTheTrash) {
  upload_range(1, 100, "v1");
  sweep_exactly(0, 0);
  upload_range(1, 1, "v2");
  sweep_exactly(0, 0);
  // One match is no evidence against the second sweep.
  EXPECT_EQ(sweep_range(1, 100, {0, 3, 60}).healed.pieces, 99);
  EXPECT_FALSE(files(kBlobsRoot).contains("ns/1"));
  store_->trash.restore(1);
  EXPECT_EQ(files(kBlobsRoot)["ns/1"], "v1");
}

TEST_F(Defences, ARepeatedWrongListIsHeldAgainAndTheRightOneIsNot) {
  upload_range(1, 20'000);
  EXPECT_EQ(sweep_range(1, 8000, {1, 3, 4801}).state, SweepState::kHeld);
  const Sweep again = sweep_range(1, 8000, {70, 3, 4801});
  EXPECT_GT(again.findings.trashed.pieces, 1000);
  EXPECT_EQ(again.state, SweepState::kHeld);
  const Sweep right = sweep_range(2001, 20'000, {140, 3, 11'003});
  EXPECT_GT(right.findings.trashed.pieces, 1000);
  EXPECT_GT(right.healed.pieces, 11'000);
  EXPECT_EQ(right.state, SweepState::kTrashed);
}

TEST_F(Defences, ARightFilterIsNotHeldForTheGarbageInTheSweepThatItHeals) {
  upload_range(1, 4000);
  EXPECT_EQ(sweep_exactly(0, 0).state, SweepState::kHeld);
  upload_range(5000, 5001);
  const Sweep right = sweep_exactly(1, 2500);
  EXPECT_EQ(right.findings.trashed.pieces, 2);
  EXPECT_EQ(right.state, SweepState::kTrashed);
}

TEST_F(Defences, WrongFiltersWithRelatedSeedsAllMatchOnlyByChance) {
  upload_range(1, 8000);
  for (const uint8_t seed : {0, 9, 18}) {
    const Sweep sweep = sweep_range(100'001, 110'000, {seed, 3, 6000});
    EXPECT_EQ(sweep.suspicion, Suspicion::kMatchesOnlyByChance) << int{seed};
  }
  store_->trash.restore_all();
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(sweep_range(1, 7000, {0, 3, 6000}).state, SweepState::kTrashed);
    store_->trash.restore_all();
  }
}

TEST_F(Defences, RightFiltersOfOneShapeAreNeverHeldUnderChurn) {
  upload_range(1, 200);
  for (int first = 101; first < 3000; first += 100) {
    upload_range(first + 100, first + 199);
    EXPECT_EQ(sweep_range(first, first + 199, {0, 3, 100}).state, SweepState::kTrashed) << first;
  }
}

TEST_F(Defences, WhatARestoreLeavesOfAHeldSweepGetsAWholeRetention) {
  upload_range(1, 2, "v1");
  sweep_exactly(0, 0);
  upload_range(1, 1, "v2");
  clock_.advance(30 * 24h);
  store_->trash.restore(1);
  reopen();
  clock_.advance(Rules().retention - 1h);
  store_->janitor->run_pass();
  EXPECT_EQ(record_of(1).in_trash.pieces, 1);
  clock_.advance(2h);
  store_->janitor->run_pass();
  EXPECT_EQ(record_of(1).deleted.pieces, 1);
}

}  // namespace
}  // namespace piecefs
