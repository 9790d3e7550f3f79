// A block of rows in order of key: a table of contents, and then pages of about 8 KiB.
//
// The contents have each page's first key and checksum, so one row costs one page. The block's
// label has the checksum of the contents and the range of keys that the block covers. So a key that
// is not found is known to be absent.
#pragma once

#include <vector>

#include "fs/store/codec.h"
#include "fs/store/index/database.h"

namespace piecefs {

// After every key of the tables that are kept in blocks.
constexpr std::string_view kLastBlockEnd = "\xff";

struct BlockLabel {
  std::string start;
  std::string end;  // not included; it is the label's key
  uint64_t contents_bytes = 0;
  uint64_t contents_checksum = 0;

  bool has_rows() const { return contents_bytes > 0; }
  std::string key() const;
  std::string body_key() const;
  void fields(auto& visit) { visit(start, contents_bytes, contents_checksum); }
};

// The label of the block that covers `key`.
BlockLabel find_label(Database::Reader& reader, std::string_view key);

// A view of a block's body. It reads nothing but the contents until it is asked for a page.
class RowBlock {
 public:
  // `body` may be followed by padding.
  RowBlock(const BlockLabel& label, std::string_view body);

  size_t page_count() const { return pages_.size(); }
  // The page that has `key` if any does, or else the last one before it.
  size_t page_for(std::string_view key) const;
  std::string_view first_key(size_t page) const { return pages_[page].first_key; }
  // Unchecked, and only good for fetching them. `end` is not included.
  std::string_view bytes_of_pages(size_t first, size_t end) const;
  std::string_view checked_page(size_t page) const;

 private:
  struct Page {
    std::string_view first_key;
    std::string_view bytes;
    uint64_t checksum = 0;
  };

  std::vector<Page> pages_;
};

// `last_key` is that of the page's last row, or empty.
void append_to_page(std::string& page, std::string& last_key, const Row& row);

// A row lasts until the next call.
class PageReader {
 public:
  explicit PageReader(std::string_view page = {}) : decoder_(page) {}
  std::optional<Row> next();

 private:
  Decoder decoder_;
  std::string key_;
};

// Cuts rows, which come in order, into blocks that cover the keys from `start` on without a gap.
class BlockWriter {
 public:
  // Puts labels and bodies into `stored`.
  BlockWriter(Changes& stored, std::string start) : stored_(stored), start_(std::move(start)) {}

  // Makes blocks of about `bytes` each from now on, and not as full as they can be.
  void spread(size_t bytes) { wanted_bytes_ = bytes; }
  void add(const Row& row);
  // Ends the last block at `end`.
  void finish(std::string_view end);
  // Where the block that is not yet in `stored` starts.
  const std::string& start() const { return start_; }

 private:
  void finish_page();

  Changes& stored_;
  size_t wanted_bytes_ = kLargeValueBytes;
  std::string start_;
  std::string contents_;
  std::string pages_;
  size_t page_start_ = 0;
  std::string first_key_;  // of the page that is being filled
  std::string last_key_;
};

}  // namespace piecefs
