#include "fs/store/catalog/ledger_block.h"

#include <algorithm>

#include "fs/store/catalog/spelling.h"
#include "fs/store/codec.h"
#include "util/error.h"

namespace piecefs {
namespace {

[[noreturn]] void fail_damaged_block() {
  fail(EIO, "a block of the ledger is damaged; unmount and run `piecefs rebuild`");
}

Spelling spelling_of(const LedgerRow& row) {
  for (const Spelling spelling : {Spelling::kStorj, Spelling::kHex, Spelling::kStorjBare}) {
    if (spell({spelling, row.id}) == row.name.leaf) return spelling;
  }
  return Spelling::kLiteral;
}

}  // namespace

std::string LedgerBlock::encode(std::span<const LedgerRow> rows) {
  std::string leaves;
  std::vector<std::array<uint64_t, kFields>> table;
  table.reserve(rows.size());
  for (const LedgerRow& row : rows) {
    const Spelling spelling = spelling_of(row);
    if (spelling == Spelling::kLiteral) leaves += row.name.leaf;
    table.push_back({row.seq, static_cast<uint64_t>(to_nanos(row.uploaded)), row.size,
                     row.location.place, row.location.header_bytes, row.name.directory,
                     static_cast<uint64_t>(spelling), leaves.size(), row.inode});
  }

  std::string encoded = piecefs::encode(rows.size());
  for (size_t field = 0; field < kFields; ++field) {
    const auto [least, most] =
        std::ranges::minmax(table, {}, [field](const auto& values) { return values[field]; });
    const size_t width = (std::bit_width(most[field] - least[field]) + 7) / 8;
    Encoder{encoded}(least[field], width);
    for (const auto& values : table)
      encoded.append(bytes_of(values[field] - least[field]), 0, width);
  }
  // The ids follow the columns, so that a column's last number can be loaded as a whole word.
  for (const LedgerRow& row : rows) encoded += bytes_of(row.id);
  return encoded += leaves;
}

LedgerBlock::LedgerBlock(std::string_view encoded, int format_version) {
  Decoder decoder(encoded);
  const uint64_t rows = decoder.varint();
  if (rows == 0 || rows > encoded.size()) fail_damaged_block();
  columns_[kInode].values = encoded.data();  // format 1 has none, so each reads as 0
  for (Column& column : std::span(columns_).first(format_version == 1 ? kInode : kFields)) {
    decoder(column.base, column.width);
    if (column.width > 8) fail_damaged_block();
    column.mask = column.width == 8 ? UINT64_MAX : (uint64_t{1} << column.width * 8) - 1;
    column.values = decoder.take(rows * column.width).data();
  }
  ids_ = {reinterpret_cast<const PieceId*>(decoder.take(rows * sizeof(PieceId)).data()), rows};
  leaves_ = decoder.rest();
}

Location LedgerBlock::location(size_t row) const {
  return {columns_[kPlace][row], static_cast<uint32_t>(columns_[kHeader][row])};
}

LedgerBlock::StoredLeaf LedgerBlock::stored_leaf(size_t row) const {
  const uint64_t spelling = columns_[kSpelling][row];
  if (static_cast<Spelling>(spelling) != Spelling::kLiteral) return {spelling, bytes_of(ids_[row])};
  const uint64_t start = row == 0 ? 0 : columns_[kLeafEnd][row - 1];
  const uint64_t end = columns_[kLeafEnd][row];
  if (start > end || end > leaves_.size()) fail_damaged_block();
  return {spelling, leaves_.substr(start, end - start)};
}

LedgerRow LedgerBlock::row(size_t row) const {
  const StoredLeaf stored = stored_leaf(row);
  const auto spelling = static_cast<Spelling>(stored.spelling);
  std::string leaf =
      spelling == Spelling::kLiteral ? std::string(stored.bytes) : spell({spelling, ids_[row]});
  return {seq(row),   ids_[row],     uploaded(row),
          bytes(row), location(row), {directory(row), std::move(leaf)},
          inode(row)};
}

size_t LedgerBlock::lower_bound(Seq wanted) const {
  const auto before = [&](const PieceId& id) { return seq(&id - ids_.data()) < wanted; };
  return std::partition_point(ids_.begin(), ids_.end(), before) - ids_.begin();
}

}  // namespace piecefs
