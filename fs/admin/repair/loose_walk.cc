#include "fs/admin/repair/loose_walk.h"

#include <algorithm>

namespace piecefs {
namespace {

constexpr size_t kWalkBatchEntries = 32768;

}  // namespace

std::string LooseBatch::path_of(const std::string& leaf) const {
  std::string path;
  for (const std::string& name : route) path.append(name).push_back('/');
  return path += leaf;
}

LooseWalk::LooseWalk(const Layout& layout, OnFailure on_failure)
    : layout_(layout), on_failure_(std::move(on_failure)) {
  for (const DirectoryEntry& entry : layout.loose.list()) {
    const uint64_t slot = std::strtoull(entry.name.c_str(), nullptr, 10);
    if (entry.name == std::to_string(slot)) slots_.push_back(slot);
  }
  std::ranges::sort(slots_, std::greater());
}

void LooseWalk::enter(const File& parent, const std::string& name, LooseBatch place) {
  File directory = parent.find_below(name, O_RDONLY | O_DIRECTORY);
  if (!directory) return;
  Level level{std::move(place)};
  level.stream.reset(opendir(directory.proc_path().c_str()));
  check(level.stream ? 0 : -1, "cannot list {}", directory.name());
  level.place.directory = std::make_shared<File>(std::move(directory));
  levels_.push_back(std::move(level));
}

LooseBatch LooseWalk::read_batch(Level& level) {
  LooseBatch batch = level.place;
  auto stream = std::move(level.stream);  // stays closed after the end, and after a failure
  for (size_t count = 0; count < kWalkBatchEntries; ++count) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) {
      check(-errno, "cannot list {}", batch.directory->name());
      return batch;
    }
    std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    mode_t type = DTTOIF(entry->d_type);
    if (entry->d_type == DT_UNKNOWN) {
      const File file = batch.directory->find_below(name, O_PATH);
      if (!file) continue;
      type = file.stat().st_mode & S_IFMT;
    }
    if (type == S_IFDIR) {
      level.subdirectories.push_back(std::move(name));
    } else {
      batch.entries.push_back({std::move(name), type, entry->d_ino});
    }
  }
  level.stream = std::move(stream);
  return batch;
}

std::optional<LooseBatch> LooseWalk::next() {
  while (!levels_.empty() || !slots_.empty()) {
    try {
      if (levels_.empty()) {
        const uint64_t slot = slots_.back();
        slots_.pop_back();
        enter(layout_.loose, std::to_string(slot), {slot});
      } else if (Level& level = levels_.back(); !level.subdirectories.empty()) {
        LooseBatch place = level.place;
        const std::string name = place.route.emplace_back(std::move(level.subdirectories.back()));
        level.subdirectories.pop_back();
        enter(*level.place.directory, name, std::move(place));
      } else if (level.stream) {
        LooseBatch batch = read_batch(level);
        std::ranges::sort(batch.entries, {}, &DirectoryEntry::inode);
        return batch;
      } else {
        levels_.pop_back();
      }
    } catch (const Error& error) {
      on_failure_(error);
    }
  }
  return std::nullopt;
}

}  // namespace piecefs
