// A block of the ledger: versions of one namespace in upload order, stored by column so that a
// sweep reads ids as one array. It holds all that sweeping and freeing need.
#pragma once

#include <span>
#include <vector>

#include "fs/store/base/layout.h"
#include "fs/store/base/version.h"
#include "gc/piece_id.h"
#include "util/bytes.h"

namespace piecefs {

struct LedgerRow {
  Seq seq = 0;
  PieceId id{};
  Time uploaded;
  uint64_t size = 0;
  Location location;
  PieceName name;
  uint64_t inode = 0;  // only if the rest of the version is as the header of its record says
};

// A view of an encoded block.
class LedgerBlock {
 public:
  // `rows` must be in order of seq.
  static std::string encode(std::span<const LedgerRow> rows);
  explicit LedgerBlock(std::string_view encoded, int format_version = kFormatVersion);

  size_t size() const { return ids_.size(); }
  std::span<const PieceId> ids() const { return ids_; }
  Seq seq(size_t row) const { return columns_[kSeq][row]; }
  Time uploaded(size_t row) const { return from_nanos(columns_[kUploaded][row]); }
  uint64_t bytes(size_t row) const { return columns_[kSize][row]; }
  DirectoryId directory(size_t row) const { return columns_[kDirectory][row]; }
  uint64_t inode(size_t row) const { return columns_[kInode][row]; }
  Location location(size_t row) const;
  // The leaf without spelling it out: its literal name if its Spelling is 0, and else its id.
  struct StoredLeaf {
    uint64_t spelling = 0;
    std::string_view bytes;
  };
  StoredLeaf stored_leaf(size_t row) const;
  LedgerRow row(size_t row) const;
  // The first row at or after `seq`.
  size_t lower_bound(Seq seq) const;

 private:
  enum Field {
    kSeq,
    kUploaded,
    kSize,
    kPlace,
    kHeader,
    kDirectory,
    kSpelling,
    kLeafEnd,
    kInode,
    kFields
  };

  // Numbers as distances from the least of them, each in as many bytes as the widest needs.
  struct Column {
    uint64_t operator[](size_t row) const {
      return base + (load<uint64_t>(values + row * width) & mask);
    }
    uint64_t base = 0;
    uint64_t mask = 0;
    size_t width = 0;
    const char* values = nullptr;
  };

  std::array<Column, kFields> columns_;
  std::span<const PieceId> ids_;
  std::string_view leaves_;  // the names that do not spell their id
};

}  // namespace piecefs
