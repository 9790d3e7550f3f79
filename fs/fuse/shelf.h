// Files that the kernel knows by number, and that have not been used for a while. It may know
// millions, so each is kept as a few bytes, and an ordinary file's name, from which its node can be
// made again.
#pragma once

#include "fs/fuse/packed_map.h"
#include "fs/tree/tree.h"

namespace piecefs {

// Not thread-safe.
class Shelf {
 public:
  struct Item {
    Bookmark bookmark;
    uint64_t references = 0;
  };

  std::optional<Item> find(uint64_t id) const;
  std::optional<uint64_t> id_of(uint64_t inode) const;
  // Neither the number nor the inode may be here already.
  void put(uint64_t id, const Item& item);
  std::optional<Item> take(uint64_t id);

 private:
  PackedMap<3> item_by_id_;
  PackedMap<1> id_by_inode_;
};

}  // namespace piecefs
