#include "fs/store/index/block_cursor.h"

#include "fs/store/index/seals.h"

namespace piecefs {

std::string_view body_of(Database::Reader& reader, const BlockLabel& label) {
  if (!label.has_rows()) return {};
  const auto body = reader.get(label.body_key());
  if (!body) fail_damaged_index("a block is missing");
  return *body;
}

bool is_block_row_cached(Database::Reader& reader, std::string_view key) {
  const BlockLabel label = find_label(reader, key);
  if (!label.has_rows()) return true;
  const std::string_view body = body_of(reader, label);
  if (!Database::is_cached(body.substr(0, label.contents_bytes))) return false;
  const RowBlock block(label, body);
  const size_t page = block.page_for(key);
  return Database::is_cached(block.bytes_of_pages(page, page + 1));
}

BlockCursor::BlockCursor(Database::Reader& reader, KeyRange range, Fetch fetch)
    : reader_(reader), range_(std::move(range)), fetch_(fetch) {
  open_block(range_.start);
}

void BlockCursor::open_block(std::string_view key) {
  label_ = find_label(reader_, key);
  const std::string_view body = body_of(reader_, label_);
  if (fetch_ == Fetch::kAhead) Database::prefetch(body.substr(0, label_.contents_bytes));
  block_.emplace(label_, body);
  next_page_ = block_->page_for(range_.start);
  end_page_ = next_page_;
  while (end_page_ < block_->page_count() && block_->first_key(end_page_) < range_.end) {
    ++end_page_;
  }
  if (fetch_ == Fetch::kAhead && next_page_ < end_page_) {
    Database::prefetch(block_->bytes_of_pages(next_page_, end_page_));
  }
}

bool BlockCursor::open_next_page() {
  while (next_page_ == end_page_) {
    if (label_.end >= range_.end) return false;
    open_block(std::string(label_.end));
  }
  rows_ = PageReader(block_->checked_page(next_page_++));
  return true;
}

std::optional<Row> BlockCursor::next() {
  do {
    while (const auto row = rows_.next()) {
      if (row->key < range_.start) continue;
      return row->key < range_.end ? row : std::nullopt;
    }
  } while (open_next_page());
  return std::nullopt;
}

}  // namespace piecefs
