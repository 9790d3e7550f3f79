#include "fs/store/content/loose_files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <tuple>
#include <utility>

#include "gc/support/error.h"
#include "gc/support/hash.h"

namespace piecefs {

std::string LoosePath::relative() const { return fmt::format("{}/{}", slot, path); }

LooseFiles::LooseFiles(const Layout& layout) : layout_(layout) {
  for (const DirectoryEntry& entry : layout.notes.list()) {
    settled_.push_back(entry.name);
    if (entry.type != S_IFLNK) continue;
    std::string target(PATH_MAX, '\0');
    target.resize(
        check(readlinkat(layout.notes.descriptor(), entry.name.c_str(), target.data(), PATH_MAX),
              "cannot read {}/{}", layout.notes.name(), entry.name));
    LeftNote note{static_cast<Intent>(entry.name.front())};
    std::from_chars(target.data(), target.data() + target.size(), note.file.slot);
    note.file.path = target.substr(target.find('/') + 1);
    note.made = from_timespec(layout.notes.open_below(entry.name, O_PATH).stat().st_mtim);
    left_.push_back(std::move(note));
  }
  std::ranges::sort(left_, {},
                    [](const LeftNote& note) { return std::pair(note.made, note.file.slot); });
}

bool LooseFiles::is_free(const LoosePath& file) const {
  // ENOTDIR means that another version's file stands where this one needs a directory.
  struct stat status {};
  const int result =
      fstatat(layout_.loose.descriptor(), file.relative().c_str(), &status, AT_SYMLINK_NOFOLLOW);
  if (result == 0 || errno == ENOTDIR) return false;
  if (errno != ENOENT) check(result, "cannot examine {}/{}", layout_.loose.name(), file.relative());
  return true;
}

LooseFiles::Placed LooseFiles::place(const std::string& path, const std::vector<uint64_t>& reserved,
                                     Intent intent, const Maker& make) {
  Placed placed{{0, path}};
  is_free(placed.where);  // waits for the disk, if need be, before others have to
  const std::lock_guard lock(directories_mutex_);
  while (std::ranges::count(reserved, placed.where.slot) > 0 ||
         held_paths_.contains(placed.where.relative()) || !is_free(placed.where)) {
    ++placed.where.slot;
  }
  placed.note = note(intent, placed.where);
  const auto [directory, name] = split_path(placed.where.relative());
  check(make(layout_.loose.make_directories(directory), name), "cannot store {}", path);
  mark_unsynced();
  return placed;
}

LooseFiles::Note LooseFiles::note(Intent intent, const LoosePath& file) {
  std::string name = fmt::format("{}{:016x}", static_cast<char>(intent), random_number());
  check(symlinkat(file.relative().c_str(), layout_.notes.descriptor(), name.c_str()),
        "cannot write in {}", layout_.notes.name());
  return {new std::string(std::move(name)), [this](std::string* dropped) {
            const std::unique_ptr<std::string> owned(dropped);
            const std::lock_guard lock(settled_mutex_);
            settled_.push_back(std::move(*owned));
          }};
}

File LooseFiles::find(const LoosePath& file, int flags) const {
  return layout_.loose.find_below(file.relative(), flags);
}

void LooseFiles::remove(const LoosePath& file) {
  const auto [path, name] = split_path(file.relative());
  if (const File directory = layout_.loose.find_below(path, O_PATH | O_DIRECTORY)) {
    directory.remove(name);
  }
  mark_unsynced();
}

void LooseFiles::remove_and_hold_path(const LoosePath& file) {
  std::unique_lock lock(directories_mutex_);
  held_paths_.insert(file.relative());
  lock.unlock();
  remove(file);
}

void LooseFiles::release_paths() {
  const std::lock_guard lock(directories_mutex_);
  held_paths_.clear();
}

void LooseFiles::remove_empty_directories(const LoosePath& file) {
  const std::lock_guard lock(directories_mutex_);
  for (std::string path = split_path(file.relative()).first; path != ".";) {
    const auto [parent_path, name] = split_path(path);
    const File parent = layout_.loose.find_below(parent_path, O_PATH | O_DIRECTORY);
    if (!parent || unlinkat(parent.descriptor(), name.c_str(), AT_REMOVEDIR) < 0) return;
    path = parent_path;
  }
}

void LooseFiles::describe(const File& file, const Attributes& attributes) {
  // The index has the attributes that count, so a filesystem that refuses these loses nothing.
  const std::array times{timespec{.tv_nsec = UTIME_OMIT}, to_timespec(attributes.mtime)};
  futimens(file.descriptor(), times.data());
  std::ignore = fchown(file.descriptor(), attributes.uid, attributes.gid);
  fchmod(file.descriptor(), (attributes.mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
}

void LooseFiles::sync() {
  // One call for all files and their directories: on a hard disk, far cheaper than one for each.
  const std::lock_guard lock(sync_mutex_);
  if (!unsynced_.exchange(false)) return;
  check(syncfs(layout_.loose.descriptor()), "cannot sync {}", layout_.loose.name());
  layout_.loose.sync();  // older kernels report a failed filesystem only to this call
}

bool LooseFiles::has_settled_notes() const {
  const std::lock_guard lock(settled_mutex_);
  return !settled_.empty();
}

void LooseFiles::clear_settled_notes(const std::function<void()>& checkpoint) {
  std::unique_lock lock(settled_mutex_);
  const std::vector<std::string> names = std::exchange(settled_, {});
  lock.unlock();
  checkpoint();
  // One that will not go is only settled again at the next mount.
  for (const std::string& name : names) unlinkat(layout_.notes.descriptor(), name.c_str(), 0);
}

}  // namespace piecefs
