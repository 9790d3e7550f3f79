#include "fs/fuse/shelf.h"

namespace piecefs {

std::optional<Shelf::Item> Shelf::find(uint64_t id) const {
  const auto found = item_by_id_.find(id);
  if (!found) return std::nullopt;
  const auto [inode, place, references] = *found;
  return Item{{inode, place, item_by_id_.text_of(id)}, references};
}

std::optional<uint64_t> Shelf::id_of(uint64_t inode) const {
  const auto found = id_by_inode_.find(inode);
  if (!found) return std::nullopt;
  return found->front();
}

void Shelf::put(uint64_t id, const Item& item) {
  item_by_id_.put(id, {item.bookmark.inode, item.bookmark.place, item.references},
                  item.bookmark.name);
  id_by_inode_.put(item.bookmark.inode, {id});
}

std::optional<Shelf::Item> Shelf::take(uint64_t id) {
  std::optional<Item> item = find(id);
  if (!item) return std::nullopt;
  item_by_id_.erase(id);
  id_by_inode_.erase(item->bookmark.inode);
  return item;
}

}  // namespace piecefs
