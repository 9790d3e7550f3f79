// A map from a number to a few numbers, in about a byte for each where neighbours are alike.
//
// A block holds some rows in order of their keys, each as its differences from the one before.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <protozero/varint.hpp>
#include <span>
#include <string>
#include <vector>

namespace piecefs {

// Not thread-safe.
template <size_t kValues>
class PackedMap {
 public:
  using Values = std::array<uint64_t, kValues>;

  std::optional<Values> find(uint64_t key) const {
    const auto block = blocks_.lower_bound(key);
    if (block == blocks_.end()) return std::nullopt;
    for (Reader reader(block->second); reader.advance() && reader.row.key <= key;) {
      if (reader.row.key == key) return reader.row.values;
    }
    return std::nullopt;
  }

  void put(uint64_t key, const Values& values) {
    std::vector<Row> rows = take_block_for(key);
    const auto place = std::ranges::lower_bound(rows, key, {}, &Row::key);
    if (place != rows.end() && place->key == key) {
      place->values = values;
    } else {
      rows.insert(place, {key, values});
    }
    const size_t split = rows.size() > kMostRowsPerBlock ? rows.size() / 2 : 0;
    add_block(std::span(rows).first(split));
    add_block(std::span(rows).subspan(split));
  }

  void erase(uint64_t key) {
    std::vector<Row> rows = take_block_for(key);
    std::erase_if(rows, [key](const Row& row) { return row.key == key; });
    add_block(rows);
  }

 private:
  static constexpr size_t kMostRowsPerBlock = 64;

  struct Row {
    uint64_t key = 0;
    Values values{};
  };

  class Reader {
   public:
    explicit Reader(const std::string& block) : at_(block.data()), end_(at_ + block.size()) {}

    // Returns false after the last row.
    bool advance() {
      if (at_ == end_) return false;
      row.key += difference();
      for (uint64_t& value : row.values) value += difference();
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

  // Removes the block where `key` belongs, and returns its rows.
  std::vector<Row> take_block_for(uint64_t key) {
    std::vector<Row> rows;
    if (blocks_.empty()) return rows;
    auto block = blocks_.lower_bound(key);
    if (block == blocks_.end()) --block;
    rows.reserve(kMostRowsPerBlock + 1);
    for (Reader reader(block->second); reader.advance();) rows.push_back(reader.row);
    blocks_.erase(block);
    return rows;
  }

  void add_block(std::span<const Row> rows) {
    if (rows.empty()) return;
    std::array<char, kMostRowsPerBlock*(1 + kValues) * protozero::max_varint_length> bytes;
    char* end = bytes.data();
    const auto add_difference = [&](uint64_t number, uint64_t earlier) {
      end += protozero::write_varint(
          end, protozero::encode_zigzag64(static_cast<int64_t>(number - earlier)));
    };
    Row previous;
    for (const Row& row : rows) {
      add_difference(row.key, previous.key);
      for (size_t i = 0; i < kValues; ++i) add_difference(row.values[i], previous.values[i]);
      previous = row;
    }
    blocks_.emplace(rows.back().key, std::string(bytes.data(), end));
  }

  std::map<uint64_t, std::string> blocks_;  // by their last key
};

}  // namespace piecefs
