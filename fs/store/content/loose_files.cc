#include "fs/store/content/loose_files.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "fs/store/base/disk.h"
#include "util/error.h"

namespace piecefs {

LooseFiles::LooseFiles(const Layout& layout, DamageLog& damage)
    : notes(layout.notes),
      layout_(layout),
      damage_(damage),
      syncfs_suffices_(syncfs_reaches_files(layout.loose)) {
  for (const LeftNote& note : notes.left_by_last_mount()) {
    if (note.text.intent == Intent::kLeave) leaving_.insert(note.file);
    mark_unsynced(note.file);  // a kill has left it in the kernel's cache
  }
}

bool LooseFiles::is_free(const LoosePath& file) const {
  // ENOTDIR means that another version's file stands where this one needs a directory.
  struct stat status{};
  const int result =
      fstatat(layout_.loose.descriptor(), file.relative().c_str(), &status, AT_SYMLINK_NOFOLLOW);
  if (result == 0 || errno == ENOTDIR) return false;
  if (errno != ENOENT) check(result, "cannot examine {}/{}", layout_.loose.name(), file.relative());
  return true;
}

LooseFiles::Placed LooseFiles::place(const std::string& path, const std::vector<uint64_t>& reserved,
                                     const NoteText& text, const Maker& make) {
  Placed placed{{0, path}};
  is_free(placed.where);  // waits for the disk, if need be, before others have to
  const std::lock_guard lock(directories_mutex_);
  while (std::ranges::contains(reserved, placed.where.slot) ||
         held_paths_.contains(placed.where.relative()) || !is_free(placed.where)) {
    ++placed.where.slot;
  }
  // What is known of that place was about an earlier file.
  const Location location = Location::in_slot(placed.where.slot);
  damage_.remove_if([&](const KnownDamage& entry) { return entry.is_of(path, location); });
  placed.note = notes.make(placed.where, text);
  const auto [directory, name] = split_path(placed.where.relative());
  try {
    check(make(layout_.loose.make_directories(directory), name), "cannot store {}", path);
  } catch (const Error&) {
    notes.retract(placed.note);
    throw;
  }
  mark_unsynced(placed.where);
  return placed;
}

int LooseFiles::move(const LoosePath& file, const File& directory, const std::string& name,
                     unsigned flags) const {
  return renameat2(layout_.loose.descriptor(), file.relative().c_str(), directory.descriptor(),
                   name.c_str(), flags);
}

void LooseFiles::put_back(const Placed& placed, const LoosePath& home) {
  const std::lock_guard lock(directories_mutex_);
  const auto [directory, name] = split_path(home.relative());
  check(move(placed.where, layout_.loose.make_directories(directory), name), "cannot put {} back",
        home.path);
  notes.retract(placed.note);
  mark_unsynced(home);
}

File LooseFiles::find_file(const LoosePath& file) const {
  File found = find(file, O_PATH);
  return found && S_ISREG(found.stat().st_mode) ? std::move(found) : File();
}

File LooseFiles::find(const LoosePath& file, int flags) const {
  return layout_.loose.find_below(file.relative(), flags);
}

File LooseFiles::open_stored(const LoosePath& file) const {
  File found = find(file, O_RDONLY);
  if (!found) fail(EBADMSG, "its file loose/{} is missing", file.relative());
  return found;
}

void LooseFiles::remove(const LoosePath& file) {
  const auto [path, name] = split_path(file.relative());
  if (const File directory = layout_.loose.find_below(path, O_PATH | O_DIRECTORY)) {
    // A file that was renamed away may have left its path to a directory.
    const int result = unlinkat(directory.descriptor(), name.c_str(), 0);
    if (errno != ENOENT && errno != EISDIR)
      check(result, "cannot remove {}/{}", directory.name(), name);
  }
  mark_unsynced(file);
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

void LooseFiles::mark_unsynced(const LoosePath& file) {
  const std::lock_guard lock(unsynced_mutex_);
  unsynced_ = true;
  if (syncfs_suffices_) return;
  for (std::string path = file.relative(); path != "."; path = split_path(path).first) {
    unsynced_paths_.insert(path);
  }
}

void LooseFiles::sync() {
  const std::lock_guard sync_lock(sync_mutex_);
  const uint64_t changes = changes_in_place_;
  sync_marked();
  synced_changes_in_place_ = changes;
}

void LooseFiles::sync_marked() {
  std::unique_lock lock(unsynced_mutex_);
  if (!unsynced_) return;
  unsynced_ = false;
  const std::set<std::string> paths = std::exchange(unsynced_paths_, {});
  lock.unlock();
  if (!syncfs_suffices_) return sync_one_by_one(paths);
  // One call for all files and their directories: on a hard disk, far cheaper than one for each.
  check(syncfs(layout_.loose.descriptor()), "cannot sync {}", layout_.loose.name());
  layout_.loose.sync();  // older kernels report a failed filesystem only to this call
}

void LooseFiles::sync_before_move(const File& file) const {
  if (!syncfs_suffices_ || synced_changes_in_place_ < changes_in_place_) file.sync_data();
}

void LooseFiles::sync_notes() const {
  layout_.notes.sync();
  if (!syncfs_suffices_) commit_directories_below();
}

void LooseFiles::sync_one_by_one(const std::set<std::string>& paths) const {
  for (const std::string& path : paths) {
    if (const File file = layout_.loose.find_below(path, O_RDONLY)) file.sync();
  }
  commit_directories_below();
}

// mergerfs ignores the sync of a directory. A write has the filesystem below commit them.
void LooseFiles::commit_directories_below() const {
  if (!takes_writes(layout_.root)) fail(EIO, "cannot sync {}", layout_.loose.name());
}

}  // namespace piecefs
