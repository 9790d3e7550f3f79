// Checks packed records against their checksums and the ledger, neighbours with one request.
#pragma once

#include "fs/store/content/pack_files.h"
#include "fs/store/scrub/flaws.h"

namespace piecefs {

constexpr uint64_t kSpanBlocks = 2 * kMiB / kBlockBytes;

// What the ledger says of a record. A pack may have a million.
struct ExpectedRecord {
  Seq seq = 0;
  uint64_t address = 0;
  uint64_t path_sum = 0;
  uint32_t size = 0;
  uint32_t header_bytes = 0;

  static ExpectedRecord of(Catalog& catalog, const LedgerRow& row) OUTSIDE_TRANSACTION;
  uint64_t end() const { return address + record_blocks(header_bytes, size); }
};
using RecordSpan = std::span<const ExpectedRecord>;

// Removes from `records` the first, and those after it that are worth reading with it.
RecordSpan take_span(RecordSpan& records);

// Not thread-safe.
class RecordCheck {
 public:
  RecordCheck(const Packs& packs, bool checks_storj_pieces)
      : packs_(packs), checks_storj_pieces_(checks_storj_pieces) {}

  // `after_read` hears when the disk is free for another.
  std::vector<Flaw> check(const PackFile& pack, RecordSpan span,
                          const std::function<void()>& after_read = {});

 private:
  std::optional<Flaw> check_record(const PackFile& pack, const ExpectedRecord& record,
                                   std::string_view raw);

  const Packs& packs_;
  const bool checks_storj_pieces_;
  std::string raw_;
  std::string content_;
};

}  // namespace piecefs
