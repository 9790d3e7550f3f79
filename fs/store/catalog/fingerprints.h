// The ledger and the names are in unrelated orders, so looking each version up in the other would
// cost a seek. Sums of these show whether they agree.
#pragma once

#include "fs/store/catalog/ledger_block.h"
#include "fs/store/catalog/names.h"
#include "fs/store/codec.h"

namespace piecefs {

inline uint64_t fingerprint(std::string_view name_key, const Version& version) {
  return checksum(encode(version.location, version.size, version.uploaded, name_key), version.seq);
}

inline uint64_t fingerprint(const LedgerRow& row) {
  return fingerprint(
      name_key(row.name),
      {.seq = row.seq, .location = row.location, .size = row.size, .uploaded = row.uploaded});
}

}  // namespace piecefs
