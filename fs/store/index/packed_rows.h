// Rows in order of key, in little more memory than their bytes. A map would take three times as
// much for rows as small as names.
#pragma once

#include "fs/store/index/database.h"

namespace piecefs {

// Not thread-safe. A change ends every cursor and view.
class PackedRows {
  // By the least key that each may have, which is empty for the first.
  using Pages = std::map<std::string, std::string, std::less<>>;

 public:
  class Cursor {
   public:
    // Starts at the first row that is not before `key`.
    Cursor(const PackedRows& rows, std::string_view key);
    std::optional<Row> next();

   private:
    Pages::const_iterator next_page_;
    const Pages::const_iterator end_;
    std::string_view rest_of_page_;
  };

  std::optional<std::string_view> find(std::string_view key) const;
  // Of the keys and values, with their lengths.
  uint64_t bytes() const { return bytes_; }
  uint64_t bytes_in(const KeyRange& range) const;
  uint64_t memory_bytes() const;

  void put(const Row& row);
  void erase(const KeyRange& range);

 private:
  void split(Pages::iterator page);

  Pages pages_{{"", ""}};
  uint64_t bytes_ = 0;
};

}  // namespace piecefs
