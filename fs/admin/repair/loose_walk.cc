#include "fs/admin/repair/loose_walk.h"

#include <algorithm>

namespace piecefs {

LooseWalk::LooseWalk(const Layout& layout, OnFailure on_failure)
    : layout_(layout), observer_{.on_failure = std::move(on_failure)} {
  for (const DirectoryEntry& entry : layout.loose.list()) {
    const uint64_t slot = std::strtoull(entry.name.c_str(), nullptr, 10);
    if (entry.name == std::to_string(slot)) slots_.push_back(slot);
  }
  std::ranges::sort(slots_, std::greater());
}

std::optional<LooseBatch> LooseWalk::next() {
  while (!slots_.empty()) {
    const uint64_t slot = slots_.back();
    if (!walk_) walk_.emplace(layout_.loose, std::to_string(slot), observer_);
    if (auto batch = walk_->next()) return LooseBatch{std::move(*batch), slot};
    walk_.reset();
    slots_.pop_back();
  }
  return std::nullopt;
}

}  // namespace piecefs
