#include "fs/store/index/packed_rows.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "fs/store/codec.h"

namespace piecefs {
namespace {

using Rows = std::map<std::string, std::string>;

Rows rows_from(const PackedRows& packed, const std::string& key) {
  Rows rows;
  PackedRows::Cursor cursor(packed, key);
  while (const auto row = cursor.next()) {
    EXPECT_TRUE(rows.empty() || row->key > rows.rbegin()->first);
    rows.emplace(row->key, row->value);
  }
  return rows;
}

uint64_t bytes_in(const Rows& rows, const KeyRange& range) {
  uint64_t bytes = 0;
  for (auto row = rows.lower_bound(range.start); row != rows.lower_bound(range.end); ++row) {
    bytes += encode(row->first, row->second).size();
  }
  return bytes;
}

TEST(PackedRows, AgreeWithAMap) {
  std::mt19937 random(1);
  const auto any_key = [&] { return fmt::format("k{}", random() % 2000); };
  PackedRows packed;
  Rows model;
  for (int round = 0; round < 100; ++round) {
    for (int i = 0; i < 300; ++i) {
      const std::string key = any_key();
      model[key].assign(random() % (i % 50 == 0 ? 9000 : 60), 'a' + i % 26);
      packed.put({key, model[key]});
    }
    KeyRange range{any_key(), any_key()};
    if (range.end < range.start) range.end.swap(range.start);
    ASSERT_EQ(packed.bytes_in(range), bytes_in(model, range));
    ASSERT_EQ(packed.bytes_in({range.end, range.start}), 0);
    packed.erase(range);
    model.erase(model.lower_bound(range.start), model.lower_bound(range.end));

    const std::string key = any_key();
    ASSERT_EQ(packed.find(key), model.contains(key) ? std::optional(model[key]) : std::nullopt);
    ASSERT_TRUE(rows_from(packed, key) == Rows(model.lower_bound(key), model.end()));
    ASSERT_EQ(packed.bytes(), bytes_in(model, {"", "l"}));
  }
}

TEST(PackedRows, TakeLittleMoreMemoryThanTheirBytes) {
  std::mt19937_64 random(1);
  PackedRows packed;
  for (int i = 0; i < 20'000; ++i) packed.put({fmt::format("{:035}", random()), "a version"});
  EXPECT_LT(packed.memory_bytes(), packed.bytes() / 5 * 6);
  packed.erase({"", "\xff"});
  EXPECT_EQ(packed.memory_bytes(), PackedRows().memory_bytes());
}

}  // namespace
}  // namespace piecefs
