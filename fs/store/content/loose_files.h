// Loose pieces: plain files at loose/SLOT/NAMESPACE/path.
//
// A version takes the lowest slot in which its path is free, and keeps that path until it is
// reclaimed. So the versions of one name never share or swap a path, and none has to move aside.
#pragma once

#include <atomic>
#include <set>

#include "fs/store/base/damage_log.h"
#include "fs/store/base/layout.h"
#include "fs/store/base/version.h"
#include "fs/store/content/notes.h"

namespace piecefs {

// Thread-safe.
class LooseFiles {
 public:
  struct Placed {
    LoosePath where;
    Notes::Note note;
  };
  // Makes a file of that name in that directory. Returns a system call's result.
  using Maker = std::function<int(const File& directory, const std::string& name)>;

  LooseFiles(const Layout& layout, DamageLog& damage);

  // Has `make` put a file for `path` into the lowest slot that is free and not in `reserved`.
  Placed place(const std::string& path, const std::vector<uint64_t>& reserved, const NoteText& text,
               const Maker& make);
  // Renames a file to `name` in `directory`, with renameat2's `flags`. Returns that call's result.
  int move(const LoosePath& file, const File& directory, const std::string& name,
           unsigned flags = 0) const;
  // Undoes a place() that moved the file from `home`.
  void put_back(const Placed& placed, const LoosePath& home);

  // Empty if there is nothing at that path.
  File find(const LoosePath& file, int flags) const;
  // Of a version, for reading. EBADMSG if it is missing.
  File open_stored(const LoosePath& file) const;
  // An O_PATH descriptor. Empty unless a regular file is there.
  File find_file(const LoosePath& file) const;
  // Whether the last mount ended while it renamed the file away, or soon after.
  bool was_leaving(const LoosePath& file) const { return leaving_.contains(file); }

  void remove(const LoosePath& file);
  // As remove, and the path stays taken until release_paths(). Otherwise a power cut could bring
  // the old version back to be freed again, and a newcomer's file would go in its place.
  void remove_and_hold_path(const LoosePath& file);
  void release_paths();
  // Removes the directories around a removed file that are now empty.
  void remove_empty_directories(const LoosePath& file);

  // Call after making, changing or removing a file, so that the next sync() covers it.
  void mark_unsynced(const LoosePath& file);
  // Call after that, for a stored version's file that was changed or has been renamed in.
  void count_change_in_place() { ++changes_in_place_; }
  void sync();
  // Call before a file is renamed. A sync that is under way may look for it by its path, and the
  // note of a change in place stays with that path.
  void sync_before_move(const File& file) const;
  // Call before stored bytes are overwritten. Unlike a new size or name, they can reach the disk
  // ahead of their note.
  void sync_notes() const;

  Notes notes;

 private:
  bool is_free(const LoosePath& file) const;
  void sync_marked();
  void commit_directories_below() const;
  void sync_one_by_one(const std::set<std::string>& paths) const;

  const Layout& layout_;
  DamageLog& damage_;
  const bool syncfs_suffices_;
  std::set<LoosePath> leaving_;

  std::mutex sync_mutex_;  // a sync must not return while another still works on its files

  std::atomic<uint64_t> changes_in_place_ = 0;
  std::atomic<uint64_t> synced_changes_in_place_ = 0;

  std::mutex unsynced_mutex_;  // guards the next two
  bool unsynced_ = false;
  std::set<std::string> unsynced_paths_;  // only where syncfs does not suffice

  std::mutex directories_mutex_;      // keeps a directory from vanishing before its file is made
  std::set<std::string> held_paths_;  // under directories_mutex_
};

}  // namespace piecefs
