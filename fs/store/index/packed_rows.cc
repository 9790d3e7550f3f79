#include "fs/store/index/packed_rows.h"

#include "fs/store/codec.h"
#include "util/text.h"

namespace piecefs {
namespace {

// A search reads half of a page, and a change copies it.
constexpr size_t kLargestPageBytes = 2 * kKiB;
// Its node in the map, and its key.
constexpr uint64_t kOverheadBytesPerPage = 160;

Row take_row(std::string_view& rest) {
  Row row;
  Decoder decoder(rest);
  decoder(row.key, row.value);
  rest = decoder.rest();
  return row;
}

// The rows of a page from the first that is not before `key`.
std::string_view rows_from(std::string_view page, std::string_view key) {
  std::string_view rest = page;
  while (!rest.empty() && take_row(rest).key < key) page = rest;
  return page;
}

std::string_view rows_in(std::string_view page, const KeyRange& range) {
  std::string_view rows = rows_from(page, range.start);
  rows.remove_suffix(rows_from(rows, range.end).size());
  return rows;
}

auto page_for(auto& pages, std::string_view key) { return std::prev(pages.upper_bound(key)); }

// `part` lies in `page`, which is left with no spare capacity.
void replace_part(std::string& page, std::string_view part, std::string_view replacement) {
  const size_t start = part.data() - page.data();
  std::string changed;
  changed.reserve(page.size() - part.size() + replacement.size());
  changed.append(page, 0, start).append(replacement).append(page, start + part.size());
  page.swap(changed);
}

}  // namespace

PackedRows::Cursor::Cursor(const PackedRows& rows, std::string_view key)
    : next_page_(rows.pages_.upper_bound(key)),
      end_(rows.pages_.end()),
      rest_of_page_(rows_from(std::prev(next_page_)->second, key)) {}

std::optional<Row> PackedRows::Cursor::next() {
  for (; rest_of_page_.empty(); ++next_page_) {
    if (next_page_ == end_) return std::nullopt;
    rest_of_page_ = next_page_->second;
  }
  return take_row(rest_of_page_);
}

std::optional<std::string_view> PackedRows::find(std::string_view key) const {
  const std::optional<Row> row = Cursor(*this, key).next();
  return row && row->key == key ? std::optional(row->value) : std::nullopt;
}

uint64_t PackedRows::bytes_in(const KeyRange& range) const {
  if (range.end <= range.start) return 0;
  const auto first = page_for(pages_, range.start);
  const auto last = page_for(pages_, range.end);
  uint64_t bytes = 0;
  for (auto page = first; page != std::next(last); ++page) {
    const bool is_at_edge = page == first || page == last;
    bytes += is_at_edge ? rows_in(page->second, range).size() : page->second.size();
  }
  return bytes;
}

uint64_t PackedRows::memory_bytes() const { return bytes_ + pages_.size() * kOverheadBytesPerPage; }

void PackedRows::put(const Row& row) {
  const auto page = page_for(pages_, row.key);
  const std::string_view later = rows_from(page->second, row.key);
  std::string_view rest = later;
  const bool replaces = !rest.empty() && take_row(rest).key == row.key;
  const std::string_view old = later.substr(0, replaces ? later.size() - rest.size() : 0);
  const std::string encoded = encode(row.key, row.value);
  bytes_ += encoded.size() - old.size();
  replace_part(page->second, old, encoded);
  if (page->second.size() > kLargestPageBytes) split(page);
}

void PackedRows::split(Pages::iterator page) {
  const size_t half = page->second.size() / 2;
  std::string_view rest = page->second;
  take_row(rest);
  if (rest.empty()) return;  // one large row
  std::string_view moved = rest;
  std::string_view first_moved_key = take_row(rest).key;
  while (rest.size() > half) {
    moved = rest;
    first_moved_key = take_row(rest).key;
  }
  pages_.emplace(first_moved_key, moved);
  replace_part(page->second, moved, {});
}

void PackedRows::erase(const KeyRange& range) {
  auto page = page_for(pages_, range.start);
  while (page != pages_.end() && page->first < range.end) {
    const std::string_view rows = rows_in(page->second, range);
    bytes_ -= rows.size();
    replace_part(page->second, rows, {});
    const bool is_needless = page->second.empty() && page != pages_.begin();
    page = is_needless ? pages_.erase(page) : std::next(page);
  }
}

}  // namespace piecefs
