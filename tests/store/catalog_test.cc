// The catalog's structures, and that they stay small as pieces come and go.
#include <algorithm>
#include <random>

#include "tests/store/store_test.h"

namespace piecefs {
namespace {

std::set<Seq> members(const SeqSet& seqs) {
  std::set<Seq> all;
  seqs.for_each([&](Seq seq) { all.insert(seq); });
  return all;
}

TEST(SeqSets, BehaveAsSetsDo) {
  std::mt19937_64 random(1);
  const auto any_seq = [&] { return first_seq(random() % 2) + random() % 9000; };
  for (int round = 0; round < 20; ++round) {
    SeqSet left, right;
    for (int i = 0; i < round * round * 5 + 1; ++i) {
      left.insert(any_seq());
      right.insert(any_seq());
    }
    std::set<Seq> both, only_left;
    for (const Seq seq : members(left)) (right.contains(seq) ? both : only_left).insert(seq);
    EXPECT_EQ(members(left & right), both);
    EXPECT_EQ(members(left - right), only_left);
    EXPECT_TRUE((left - left).empty());
    EXPECT_EQ(left.front(), *members(left).begin());
    const Seq first = any_seq(), last = first + random() % 5000;
    EXPECT_EQ(left.count(first, last), std::ranges::count_if(members(left), [&](Seq seq) {
                return seq >= first && seq <= last;
              }));
    EXPECT_EQ(left.of_namespace(0).count() + left.of_namespace(1).count(), left.count());
  }
}

TEST(NameKeys, GiveBackExactlyTheNameAndShortenIds) {
  const std::string storj = storj_path(numbered_id(1)).substr(3);
  const std::string hex = to_hex(numbered_id(1));
  std::string padded = storj;
  padded[49] = 'b';  // sets a bit that no id has
  for (const std::string& leaf :
       {storj, storj.substr(0, 50), hex, "A" + storj.substr(1), padded, storj + "x", hex + ".gz",
        "F" + hex.substr(1), std::string("\x01"), std::string(255, '\xff')}) {
    EXPECT_EQ(name_in_key(name_key({300, leaf})), (PieceName{300, leaf}));
  }
  EXPECT_EQ(name_key({300, storj}).size(), 36);
  EXPECT_EQ(name_key({300, hex}).size(), 36);
}

TEST(LedgerBlocks, GiveBackEveryField) {
  const PieceId id = numbered_id(5);
  const std::vector<LedgerRow> rows{
      {7, id, from_nanos(5), 0, {0, 50}, {3, storj_path(id).substr(3)}},
      {9, id, from_nanos(INT64_MAX), UINT64_MAX, Location::in_slot(2), {4, "literal"}},
      {70'000, id, from_nanos(-1), 12, {uint64_t{1} << 40, 4000}, {300, to_hex(id)}},
      {70'001, id, Time(), 12, {8, 49}, {3, "another"}}};
  const std::string encoded = LedgerBlock::encode(rows);
  const LedgerBlock block(encoded);
  const auto fields = [](const LedgerRow& row) {
    return std::tuple(row.seq, row.id, row.uploaded, row.size, row.location, row.name);
  };
  ASSERT_EQ(block.size(), rows.size());
  for (size_t i = 0; i < rows.size(); ++i)
    EXPECT_TRUE(fields(block.row(i)) == fields(rows[i])) << i;
  EXPECT_EQ(block.lower_bound(10), 2);
  EXPECT_EQ(error_of([&] { LedgerBlock(encoded.substr(0, 100)); }).code(), EIO);
}

using Churn = StoreTest;

TEST_F(Churn, TheLedgerIsMergedAndDeadRowsAndNamesGo) {
  constexpr int kPieces = 10'000;
  create();
  std::vector<std::string> kept;
  for (int i = 0; i < kPieces; ++i) {
    const std::string path = fmt::format("{}/{}", i % 10 == 0 ? "kept" : "garbage", i);
    upload("ns/" + path, std::to_string(i));
    if (i % 10 == 0) kept.push_back(path);
  }
  store_->janitor->run_pass();
  EXPECT_LT(rows_in(Table::kLedger), Ledger::kTidyAfterRows);

  const uint64_t number = sweep_keeping(kept).number;
  store_->directory_tree.remove(directory("ns"), "garbage");
  const uint64_t directories = rows_in(Table::kDirectories);
  store_->trash.purge(number);
  store_->janitor->run_pass();
  settings_.memory_bytes = 0;  // so that every checkpoint merges what has waited
  reopen();
  store_->directory_tree.make(kBlobsRoot, "brief", {0700});
  store_->directory_tree.remove(kBlobsRoot, "brief");
  store_->index.checkpoint();
  store_->index.checkpoint();
  EXPECT_EQ(rows_in(Table::kNames), kept.size());
  EXPECT_EQ(rows_in(Table::kDirectories), directories - 4)
      << "three of the trash, and the hidden one";
  EXPECT_EQ(content_bytes(), kept.size() * kBlockBytes);
  ReadTransaction reading(store_->index);
  auto ledger = store_->catalog.ledger.snapshot(0);
  reading.end();
  uint64_t rows = 0;
  for (const Ledger::Extent& extent : ledger.extents()) rows += extent.rows;
  EXPECT_EQ(rows, kept.size());
  EXPECT_EQ(files(kBlobsRoot).at("ns/kept/9990"), "9990");
}

using TornFilter = StoreTest;

TEST_F(TornFilter, GoesWithItsSweep) {
  create();
  {
    const WriteTransaction transaction(store_->index);
    store_->catalog.sweeps.add({.namespace_name = "ns"});
  }
  store_->layout.queue.open_below("1", O_WRONLY | O_CREAT).write_at(0, "torn");
  reopen();
  EXPECT_EQ(store_->sweep_status(1).sweep.state, SweepState::kCancelled);
  EXPECT_THAT(store_->layout.queue.list(), testing::IsEmpty());
}

using IdleStore = StoreTest;

TEST_F(IdleStore, APassOfTheJanitorWritesNothing) {
  create();
  upload("ns/kept", "content");
  upload("ns/garbage", "content");
  sweep_keeping({"kept"});
  clock_.advance(std::chrono::hours(1));
  store_->janitor->run_pass();
  store_->index.checkpoint();
  // Once a file is clean, even a write through a mapping sets its mtime.
  const std::string stamps = "find .piecefs -printf '%p %T@\\n'";
  const std::string before =
      output_of("find .piecefs -exec sync {} + -exec touch -d @1 {} +; " + stamps);
  clock_.advance(std::chrono::minutes(1));
  store_->janitor->run_pass();
  store_->index.checkpoint();
  EXPECT_EQ(output_of(stamps), before);
}

}  // namespace
}  // namespace piecefs
