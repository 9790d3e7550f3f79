// Finds the records of a pack without an index.
//
// It goes from header to header. Where there is none, it tries each block that is no hole:
// checksums are salted with the address, so content never passes for a header.
#pragma once

#include "fs/store/content/pack_files.h"

namespace piecefs {

// A record, whose content is unchecked, or a single block that starts none.
struct PackItem {
  enum class Kind { kRecord, kZeros, kDebris, kUnreadable };

  Kind kind{};
  uint64_t address = 0;
  uint64_t blocks = 1;
  RecordHeader header;  // of a record

  uint64_t end() const { return address + blocks; }
  Version version() const { return version_of_record(header, address); }
};

class PackWalk {
 public:
  // Starts at `address`, if that lies further on than the pack's start.
  PackWalk(const Layout& layout, uint64_t number, uint64_t address = 0);

  const PackFile& pack() const { return pack_; }
  // In order of address.
  std::optional<PackItem> next();

 private:
  PackItem examine(uint64_t address);
  std::optional<std::string_view> read(uint64_t address);
  bool fill(uint64_t address, uint64_t blocks);

  const uint64_t store_id_;
  const PackFile pack_;
  PackFile::Run data_;  // what is left of the stretch between two holes
  std::string buffer_;
  PackFile::Run window_;
  std::string_view bytes_;      // of the window
  uint64_t last_blocks_ = 0;    // of the item before
  uint64_t careful_until_ = 0;  // after a failed read, large ones would fail again
};

}  // namespace piecefs
