// The index against a map, with so little memory that its blocks are merged all the time.
#include "fs/store/index/index.h"

#include <random>

#include "tests/support/support.h"

namespace piecefs {
namespace {

struct NoContent : IndexedContent {
  void sync() override {}
  bool holds(std::string_view) override { return true; }
  bool note_damaged_journal() override { return true; }
};

using Rows = std::map<std::string, std::string>;

class IndexModel : public ScratchTest, public testing::WithParamInterface<int> {
 protected:
  IndexModel() {
    Layout::create(scratch_, {}, Index::create);
    layout_.emplace(scratch_);
    space_.emplace(*layout_, Settings{.memory_bytes = 2 * kMiB});
    reopen();
  }

  // As after a kill, since nothing here makes a last checkpoint.
  void reopen() { index_.emplace(*layout_, health_, *space_, content_); }

  std::string any_key() {
    const char table = "ccdnnnnnT"[random_() % 9];
    const uint64_t number = random_() % 12'000;
    return fmt::format("{}{}{}", table, number, std::string(number % 7 * 20, '\xff'));
  }

  void change_some() {
    const WriteTransaction transaction(*index_);
    for (uint64_t left = random_() % 800; left > 0; --left) {
      const std::string key = any_key();
      if (random_() % 4 == 0) {
        index_->erase(key);
        model_.erase(key);
        continue;
      }
      const bool is_larger_than_a_block = random_() % 20'000 == 0;
      model_[key].assign(is_larger_than_a_block ? 700'000 : 1 + random_() % 900, 'a' + left % 26);
      index_->put(key, model_[key]);
    }
  }

  Rows scan(const KeyRange& range) {
    Rows found;
    const ReadTransaction transaction(*index_);
    index_->scan(range, [&](const Row& row) {
      EXPECT_TRUE(found.empty() || row.key > found.rbegin()->first);
      found.emplace(row.key, row.value);
      return true;
    });
    return found;
  }

  void compare(const KeyRange& range) {
    EXPECT_TRUE(scan(range) ==
                Rows(model_.lower_bound(range.start), model_.lower_bound(range.end)));
  }

  void compare_some() {
    const std::string start = any_key();
    compare(KeyRange::under(start.substr(0, 3), start));
    const ReadTransaction transaction(*index_);
    for (int i = 0; i < 30; ++i) {
      const std::string key = any_key();
      EXPECT_TRUE(index_->get(key) ==
                  (model_.contains(key) ? std::optional(model_[key]) : std::nullopt));
    }
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
  Rows model_;
  Health health_;
  NoContent content_;
  std::optional<Layout> layout_;
  std::optional<Space> space_;
  std::optional<Index> index_;
};

TEST_P(IndexModel, AgreesWithAMapAcrossMergesAndKills) {
  for (int step = 0; step < 90 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    change_some();
    if (random_() % 2 == 0) index_->checkpoint();
    if (random_() % 12 == 0) reopen();
    compare_some();
  }
  reopen();
  for (const char* table : {"c", "d", "n", "T"}) compare(KeyRange::under(table));
  EXPECT_GT(scan(KeyRange::under(key_in(Table::kBlockLabels))).size(), 8) << "several windows";
}

TEST_P(IndexModel, ALogOfManyCheckpointsStaysShort) {
  for (int step = 0; step < 300; ++step) {
    WriteTransaction transaction(*index_);
    const std::string key = fmt::format("n{}", random_() % 200);
    model_[key] = std::to_string(step);
    index_->put(key, model_[key]);
    transaction.end();
    index_->checkpoint();
  }
  reopen();
  compare(KeyRange::under("n"));
  EXPECT_LT(scan(KeyRange::under(key_in(Table::kWaitingLog))).size(), 100);
}

INSTANTIATE_TEST_SUITE_P(Seed, IndexModel, testing::Values(1, 2));

}  // namespace
}  // namespace piecefs
