// A map from a number to a few numbers, in about a byte for each where neighbours are alike. A text
// may go with them, and takes its length.
//
// A block holds some rows in order of their keys, each as its differences from the one before.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <protozero/varint.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace piecefs {

// Not thread-safe.
template <size_t kValues>
class PackedMap {
 public:
  using Values = std::array<uint64_t, kValues>;

  std::optional<Values> find(uint64_t key) const {
    const std::optional<Row> row = find_row(key);
    return row ? std::optional(row->values) : std::nullopt;
  }

  // The key must be here.
  std::string text_of(uint64_t key) const { return std::string(find_row(key).value().text); }

  void put(uint64_t key, const Values& values, std::string_view text = {}) {
    const std::string block = take_block_for(key);
    std::vector<Row> rows = rows_without(key, block);
    rows.insert(std::ranges::lower_bound(rows, key, {}, &Row::key), {key, values, text});
    const size_t split = rows.size() > kMostRowsPerBlock ? rows.size() / 2 : 0;
    add_block(std::span(rows).first(split));
    add_block(std::span(rows).subspan(split));
  }

  void erase(uint64_t key) {
    const std::string block = take_block_for(key);
    add_block(rows_without(key, block));
  }

 private:
  static constexpr size_t kMostRowsPerBlock = 64;

  struct Row {
    uint64_t key = 0;
    Values values{};
    std::string_view text;  // points into the block
  };

  class Reader {
   public:
    explicit Reader(const std::string& block) : at_(block.data()), end_(at_ + block.size()) {}

    // Returns false after the last row.
    bool advance() {
      if (at_ == end_) return false;
      row.key += difference();
      for (uint64_t& value : row.values) value += difference();
      const uint64_t text_bytes = protozero::decode_varint(&at_, end_);
      row.text = {at_, text_bytes};
      at_ += text_bytes;
      return true;
    }

    Row row;

   private:
    int64_t difference() {
      return protozero::decode_zigzag64(protozero::decode_varint(&at_, end_));
    }

    const char* at_;
    const char* const end_;
  };

  std::optional<Row> find_row(uint64_t key) const {
    const auto block = blocks_.lower_bound(key);
    if (block == blocks_.end()) return std::nullopt;
    for (Reader reader(block->second); reader.advance() && reader.row.key <= key;) {
      if (reader.row.key == key) return reader.row;
    }
    return std::nullopt;
  }

  // Removes the block where `key` belongs.
  std::string take_block_for(uint64_t key) {
    if (blocks_.empty()) return {};
    auto block = blocks_.lower_bound(key);
    if (block == blocks_.end()) --block;
    return std::move(blocks_.extract(block).mapped());
  }

  static std::vector<Row> rows_without(uint64_t key, const std::string& block) {
    std::vector<Row> rows;
    rows.reserve(kMostRowsPerBlock + 1);
    for (Reader reader(block); reader.advance();) {
      if (reader.row.key != key) rows.push_back(reader.row);
    }
    return rows;
  }

  void add_block(std::span<const Row> rows) {
    if (rows.empty()) return;
    std::string block;
    const auto add_number = [&](uint64_t number) {
      protozero::write_varint(std::back_inserter(block), number);
    };
    const auto add_difference = [&](uint64_t number, uint64_t earlier) {
      add_number(protozero::encode_zigzag64(static_cast<int64_t>(number - earlier)));
    };
    Row previous;
    for (const Row& row : rows) {
      add_difference(row.key, previous.key);
      for (size_t i = 0; i < kValues; ++i) add_difference(row.values[i], previous.values[i]);
      add_number(row.text.size());
      block += row.text;
      previous = row;
    }
    block.shrink_to_fit();
    blocks_.emplace(rows.back().key, std::move(block));
  }

  std::map<uint64_t, std::string> blocks_;  // by their last key
};

}  // namespace piecefs
