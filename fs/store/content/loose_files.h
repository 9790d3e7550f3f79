// Loose pieces: plain files at loose/SLOT/NAMESPACE/path.
//
// A version takes the lowest slot in which its path is free, and keeps that file until it is
// reclaimed. So the versions of one name never share or swap a path, and none has to move aside.
//
// The journal cannot be ordered against the filesystem's own operations without a sync for each.
// A note, which is a symbolic link in notes/, can: it is made before a file appears or changes, and
// removed once a checkpoint covers the outcome. Mounting looks into every note that is left.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "fs/store/base/layout.h"
#include "fs/store/base/version.h"

namespace piecefs {

struct LoosePath {
  uint64_t slot = 0;
  std::string path;  // below blobs/

  std::string relative() const;
};

// Thread-safe.
class LooseFiles {
 public:
  enum class Intent : char {
    kDraft = 'd',   // if no version owns the file, it was never acknowledged
    kChange = 'c',  // the file may differ from its version
    kKeep = 'k',    // as kChange, and it has bytes that may exist nowhere else
  };
  struct LeftNote {
    Intent intent;
    LoosePath file;
    Time made;
  };
  // Dropping it says that the index has been told the outcome.
  using Note = std::shared_ptr<const std::string>;
  struct Placed {
    LoosePath where;
    Note note;
  };
  // Makes a file of that name in that directory. Returns a system call's result.
  using Maker = std::function<int(const File& directory, const std::string& name)>;

  explicit LooseFiles(const Layout& layout);

  // Has `make` put a file for `path` into the lowest slot that is free and not in `reserved`.
  Placed place(const std::string& path, const std::vector<uint64_t>& reserved, Intent intent,
               const Maker& make);
  Note note(Intent intent, const LoosePath& file);

  // Empty if there is no such file.
  File find(const LoosePath& file, int flags) const;
  void remove(const LoosePath& file);
  // As remove, and the path stays taken until release_paths(). Otherwise a power cut could bring
  // the old version back to be freed again, and a newcomer's file would go in its place.
  void remove_and_hold_path(const LoosePath& file);
  void release_paths();
  // Removes the directories around a removed file that are now empty.
  void remove_empty_directories(const LoosePath& file);

  // Copies `attributes` to the file, where a rebuild finds them. The daemon keeps its access.
  static void describe(const File& file, const Attributes& attributes);

  // Call after changing a file, so that the next sync() covers it.
  void mark_unsynced() { unsynced_ = true; }
  void sync();

  // Oldest first.
  const std::vector<LeftNote>& left_by_last_mount() const { return left_; }
  bool has_settled_notes() const;
  // Removes the notes that were dropped before the call, once `checkpoint` has returned.
  void clear_settled_notes(const std::function<void()>& checkpoint);

 private:
  bool is_free(const LoosePath& file) const;

  const Layout& layout_;
  std::vector<LeftNote> left_;
  std::atomic<bool> unsynced_ = false;
  std::mutex sync_mutex_;
  std::mutex directories_mutex_;      // keeps a directory from vanishing before its file is made
  std::set<std::string> held_paths_;  // under directories_mutex_
  mutable std::mutex settled_mutex_;
  std::vector<std::string> settled_;
};

}  // namespace piecefs
