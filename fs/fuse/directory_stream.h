// An open directory, read by the offsets that the kernel uses.
#pragma once

#include "fs/tree/nodes/node.h"

namespace piecefs {

// The kernel sends one request at a time for each open directory.
class DirectoryStream final : public Handle {
 public:
  // Offers `add` the entries from number `offset` on, each with the next one's number, until it has
  // no room. The kernel may ask again for any of those that one call offered.
  void read_entries(Node& directory, uint64_t offset,
                    const std::function<bool(const DirectoryEntry&, uint64_t next)>& add);

  size_t read(uint64_t offset, std::span<char> buffer) override;

 private:
  Lister lister_;
  std::vector<DirectoryEntry> batch_;
  uint64_t batch_offset_ = 0;
};

}  // namespace piecefs
