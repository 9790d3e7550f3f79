// Walks a tree a batch at a time, in memory that does not grow with the size of a directory.
//
// No link is followed. Others may change the directories meanwhile: whatever stays is met exactly
// once. Every directory gives at least one batch, and its first comes before any from below it.
#pragma once

#include <dirent.h>

#include <functional>
#include <memory>

#include "util/error.h"
#include "util/file.h"

namespace piecefs {

// Files of one directory, by inode, which is close to their order on the disk.
struct WalkBatch {
  std::vector<std::string> route;  // from the top of the walk
  std::shared_ptr<const File> directory;
  std::vector<DirectoryEntry> entries;  // of any type but directories

  std::string path_of(const std::string& leaf) const;
};

struct WalkObserver {
  // Hears of each directory that cannot be read, and the walk goes on. Without it, the walk throws.
  std::function<void(const Error&)> on_failure;
  // Hears of each directory that leads to no file, after those below it, and may remove it.
  std::function<void(const File& parent, const std::string& name)> on_hollow;
};

class TreeWalk {
 public:
  // The top is `name` in `parent`, which must outlive the walk. It is empty unless that is a
  // directory.
  TreeWalk(const File& parent, std::string name, WalkObserver observer = {});

  std::optional<WalkBatch> next();
  // Walks the rest for the observer alone.
  void finish();

 private:
  struct Level {
    std::string name;
    WalkBatch place;  // without entries
    std::unique_ptr<DIR, int (*)(DIR*)> stream{nullptr, closedir};
    std::vector<std::string> subdirectories;  // still to be entered
    bool is_hollow = true;                    // so far
  };

  std::optional<WalkBatch> step();
  void enter(const std::string& name, std::vector<std::string> route);
  void leave();
  static WalkBatch read_batch(Level& level);
  const File& current_directory() const;

  const File& parent_;
  const WalkObserver observer_;
  std::optional<std::string> unentered_top_;
  std::vector<Level> levels_;
};

}  // namespace piecefs
