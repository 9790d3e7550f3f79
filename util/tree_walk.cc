#include "util/tree_walk.h"

#include <algorithm>
#include <utility>

namespace piecefs {
namespace {

constexpr size_t kWalkBatchEntries = 32768;

// Empty if the entry is gone.
std::optional<mode_t> type_of(const File& directory, const dirent& entry) {
  if (entry.d_type != DT_UNKNOWN) return DTTOIF(entry.d_type);
  const File file = directory.find_below(entry.d_name, O_PATH);
  if (!file) return std::nullopt;
  return file.stat().st_mode & S_IFMT;
}

}  // namespace

std::string WalkBatch::path_of(const std::string& leaf) const {
  std::string path;
  for (const std::string& name : route) path.append(name).push_back('/');
  return path += leaf;
}

TreeWalk::TreeWalk(const File& parent, std::string name, WalkObserver observer)
    : parent_(parent), observer_(std::move(observer)), unentered_top_(std::move(name)) {}

std::optional<WalkBatch> TreeWalk::next() {
  while (unentered_top_ || !levels_.empty()) {
    try {
      if (auto batch = step()) return batch;
    } catch (const Error& error) {
      if (!levels_.empty()) levels_.back().is_hollow = false;  // there may be files unseen
      if (!observer_.on_failure) throw;
      observer_.on_failure(error);
    }
  }
  return std::nullopt;
}

void TreeWalk::finish() {
  while (next()) continue;
}

// Each step uses up what it works on before it can fail, so that a failure is not met again.
std::optional<WalkBatch> TreeWalk::step() {
  if (const auto top = std::exchange(unentered_top_, std::nullopt)) {
    enter(*top, {});
  } else if (Level& level = levels_.back(); !level.subdirectories.empty()) {
    const std::string name = std::move(level.subdirectories.back());
    level.subdirectories.pop_back();
    std::vector<std::string> route = level.place.route;
    route.push_back(name);
    enter(name, std::move(route));
  } else if (level.stream) {
    WalkBatch batch = read_batch(level);
    std::ranges::sort(batch.entries, {}, &DirectoryEntry::inode);
    return batch;
  } else {
    leave();
  }
  return std::nullopt;
}

void TreeWalk::enter(const std::string& name, std::vector<std::string> route) {
  File directory = current_directory().find_below(name, O_RDONLY | O_DIRECTORY);
  if (!directory) return;
  Level level{.name = name, .place = {.route = std::move(route)}};
  level.stream.reset(opendir(directory.proc_path().c_str()));
  check(level.stream ? 0 : -1, "cannot list {}", directory.name());
  level.place.directory = std::make_shared<File>(std::move(directory));
  levels_.push_back(std::move(level));
}

void TreeWalk::leave() {
  const Level left = std::move(levels_.back());
  levels_.pop_back();
  if (!left.is_hollow && !levels_.empty()) levels_.back().is_hollow = false;
  if (left.is_hollow && observer_.on_hollow) observer_.on_hollow(current_directory(), left.name);
}

WalkBatch TreeWalk::read_batch(Level& level) {
  WalkBatch batch = level.place;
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
    const std::optional<mode_t> type = type_of(*batch.directory, *entry);
    if (!type) continue;
    if (S_ISDIR(*type)) {
      level.subdirectories.push_back(std::move(name));
    } else {
      batch.entries.push_back({std::move(name), *type, entry->d_ino});
      level.is_hollow = false;
    }
  }
  level.stream = std::move(stream);
  return batch;
}

const File& TreeWalk::current_directory() const {
  return levels_.empty() ? parent_ : *levels_.back().place.directory;
}

}  // namespace piecefs
