// Reading packs from end to end, where Packs is made for single records.
#pragma once

#include "fs/store/content/packs.h"

namespace piecefs {

// In order.
std::vector<uint64_t> list_packs(const Layout& layout);

// Thread-safe. Its addresses are those of the whole store.
class PackFile {
 public:
  struct Run {
    uint64_t address = 0;
    uint64_t end = 0;
  };

  // A pack that is missing reads as an empty one.
  PackFile(const Layout& layout, uint64_t number);

  uint64_t start() const { return start_; }
  // Past the file's last block.
  uint64_t end() const;
  // Such as "packs/00000003 at byte 8192".
  std::string describe(uint64_t address) const;
  // The first blocks from `address` on that are no hole.
  std::optional<Run> next_data(uint64_t address) const;
  // Fewer bytes at the end of the file. They are not left in the kernel's cache, where they would
  // push the index out.
  std::string_view read(uint64_t address, uint64_t blocks, std::string& buffer) const;
  // What the kernel reads ahead stays in its cache, unless that is read in turn.
  void forbid_reading_ahead() const;

 private:
  uint64_t start_;
  File file_;
};

bool is_zeros(std::string_view bytes);

}  // namespace piecefs
