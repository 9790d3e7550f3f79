// Walks loose/ a batch at a time, in memory that does not grow with the size of a directory.
#pragma once

#include <dirent.h>

#include "fs/store/content/loose_files.h"
#include "util/error.h"

namespace piecefs {

// Files of one directory, by inode, which is close to their order on the disk.
struct LooseBatch {
  uint64_t slot = 0;
  std::vector<std::string> route;  // below blobs/
  std::shared_ptr<const File> directory;
  std::vector<DirectoryEntry> entries;  // of any type but directories

  std::string path_of(const std::string& leaf) const;
};

// Clients may change the directories meanwhile: whatever stays is met exactly once.
class LooseWalk {
 public:
  // Hears of each directory that cannot be read. The walk goes on without it.
  using OnFailure = std::function<void(const Error&)>;

  LooseWalk(const Layout& layout, OnFailure on_failure);
  std::optional<LooseBatch> next();

 private:
  struct Level {
    LooseBatch place;  // without entries
    std::unique_ptr<DIR, int (*)(DIR*)> stream{nullptr, closedir};
    std::vector<std::string> subdirectories;  // still to be entered
  };

  void enter(const File& parent, const std::string& name, LooseBatch place);
  LooseBatch read_batch(Level& level);

  const Layout& layout_;
  const OnFailure on_failure_;
  std::vector<uint64_t> slots_;  // still to be entered, the lowest last
  std::vector<Level> levels_;
};

}  // namespace piecefs
