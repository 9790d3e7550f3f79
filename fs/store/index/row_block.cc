#include "fs/store/index/row_block.h"

#include <algorithm>

#include "fs/store/index/keys.h"
#include "fs/store/index/seals.h"
#include "util/bytes.h"
#include "util/hash.h"

namespace piecefs {
namespace {

constexpr size_t kPageBytes = 8 * kKiB;
// For the lengths and the checksum that come with a row and its page.
constexpr size_t kMostFramingBytes = 48;

}  // namespace

std::string BlockLabel::key() const { return key_in(Table::kBlockLabels, end); }

std::string BlockLabel::body_key() const { return key_in(Table::kBlockBodies, end); }

BlockLabel find_label(Database::Reader& reader, std::string_view key) {
  const auto row = reader.seek(key_in(Table::kBlockLabels, key) + '\0');
  if (!row || !is_in(Table::kBlockLabels, row->key)) fail_damaged_index("a block is missing");
  auto label = decode<BlockLabel>(unseal(*row));
  label.end = row->key.substr(1);
  if (key < label.start || key >= label.end) fail_damaged_index("a block is missing");
  return label;
}

RowBlock::RowBlock(const BlockLabel& label, std::string_view body) {
  if (!label.has_rows()) return;
  const std::string_view contents = body.substr(0, label.contents_bytes);
  if (checksum(contents) != label.contents_checksum) {
    fail_damaged_index("a block fails its checksum");
  }
  Decoder pages(body.substr(contents.size()));
  pages_.reserve(kLargeValueBytes / kPageBytes);
  for (Decoder decoder(contents); !decoder.rest().empty();) {
    Page& page = pages_.emplace_back();
    decoder(page.first_key);
    page.bytes = pages.take(decoder.varint());
    page.checksum = load<uint64_t>(decoder.take(sizeof page.checksum).data());
  }
}

size_t RowBlock::page_for(std::string_view key) const {
  const size_t after = std::ranges::upper_bound(pages_, key, {}, &Page::first_key) - pages_.begin();
  return after > 0 ? after - 1 : 0;
}

std::string_view RowBlock::bytes_of_pages(size_t first, size_t end) const {
  return {pages_[first].bytes.begin(), pages_[end - 1].bytes.end()};
}

std::string_view RowBlock::checked_page(size_t page) const {
  if (checksum(pages_[page].bytes) != pages_[page].checksum) {
    fail_damaged_index("a page of a block fails its checksum");
  }
  return pages_[page].bytes;
}

void append_to_page(std::string& page, std::string& last_key, const Row& row) {
  const size_t shared = std::ranges::mismatch(row.key, last_key).in1 - row.key.begin();
  Encoder{page}(shared, row.key.substr(shared), row.value);
  last_key = row.key;
}

std::optional<Row> PageReader::next() {
  if (decoder_.rest().empty()) return std::nullopt;
  size_t shared = 0;
  std::string_view rest_of_key;
  std::string_view value;
  decoder_(shared, rest_of_key, value);
  key_.resize(std::min(shared, key_.size()));
  key_ += rest_of_key;
  return Row{key_, value};
}

void BlockWriter::add(const Row& row) {
  const size_t used = contents_.size() + first_key_.size() + pages_.size();
  const size_t needed = 2 * row.key.size() + row.value.size() + kMostFramingBytes;
  const bool is_full = used >= wanted_bytes_ || used + needed > kLargeValueBytes;
  if (is_full && !pages_.empty()) finish(row.key);
  if (pages_.size() - page_start_ >= kPageBytes) finish_page();

  if (pages_.size() == page_start_) first_key_ = row.key;
  append_to_page(pages_, last_key_, row);
}

void BlockWriter::finish_page() {
  const std::string_view page = std::string_view(pages_).substr(page_start_);
  if (page.empty()) return;
  Encoder{contents_}(first_key_, page.size());
  contents_ += bytes_of(checksum(page));
  page_start_ = pages_.size();
  last_key_.clear();
}

void BlockWriter::finish(std::string_view end) {
  finish_page();
  const BlockLabel label{start_, std::string(end), contents_.size(), checksum(contents_)};
  stored_[label.key()] = seal(label.key(), encode(label));
  if (label.has_rows()) {
    std::string& body = stored_[label.body_key()].emplace();
    const size_t size = Database::padded_size(contents_.size() + pages_.size());
    body.reserve(size);
    body += contents_;
    body += pages_;
    body.resize(size);
  }
  start_ = end;
  contents_.clear();
  pages_.clear();
  page_start_ = 0;
}

}  // namespace piecefs
