// What a disk could hold of one directory after a power cut.
//
// The fault model is what docs/durability.md assumes, and no more:
// - A file's bytes and size are durable after its fsync or fdatasync, or any syncfs. A write
//   through an O_DSYNC descriptor makes only its own blocks durable.
// - Any other 4 KiB block is as it was last synced or as it is now, hole or not, whatever became of
//   the others. A block is never torn.
// - Directory operations commit in order, so a cut undoes some of the latest. The sync of a
//   directory or a syncfs commits them all, and that of a file those before its last change of
//   name or size.
// - A size is never ahead of the directory operations. It may lag, back to the synced one.
// - Modes and times are as they are at the cut.
//
// The real files stand for the kernel's cache. They never lose anything, so whatever uses them
// runs on after the cut, and nothing that it does then counts.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <random>

#include "tests/support/support.h"
#include "util/file.h"

namespace piecefs {

// The power fails just before a call that changes the disk.
struct CutMoment {
  uint64_t calls_before = 0;
  bool counts_only_syncs = false;
};

// Only is_cut() is thread-safe. A Seam serialises the rest.
class SimulatedDisk {
 public:
  enum class Sync { kFile, kFilesystem };

  // All that is in `root` now is durable. A sync has no effect if the path of its descriptor
  // matches the pattern `ignored_syncs`.
  SimulatedDisk(Path root, uint64_t seed, CutMoment moment, std::string ignored_syncs);

  // Each of these three is a moment at which the power can fail.
  void before_write();
  void before_directory_operation();
  void sync(int descriptor, Sync scope);

  void after_write(int descriptor, File::Range written);
  void after_directory_operation();

  bool is_cut() const { return is_cut_; }
  // Makes the directory `copy` as the cut has left the disk. Cuts now if the moment never came.
  void write_remains(const Path& copy);

 private:
  struct Image {
    uint64_t size = 0;
    std::map<uint64_t, std::string> blocks;  // by offset, without the holes
  };
  struct Inode {
    File cached;  // being open, it outlives its names and keeps its number to itself
    Image durable;
  };
  struct Entry {
    mode_t type = 0;
    ino_t inode = 0;     // of a regular file
    uint64_t size = 0;   // likewise
    std::string target;  // of a symbolic link

    bool operator==(const Entry&) const = default;
  };
  // By path below the root, so a directory comes before its entries.
  using Tree = std::map<std::string, Entry>;
  struct RemainingFile {
    Image image;
    struct stat status{};
  };

  static Image read_image(const File& file);
  static void write_remaining_file(const Path& path, const RemainingFile& remaining);

  void count_call(bool is_sync);
  void record_tree();
  bool ignores(int descriptor) const;
  void commit_trees_before(size_t index);
  size_t last_tree_that_changed(ino_t inode) const;
  void cut();
  Image draw_image(const Inode& inode, uint64_t latest_size);

  const Path root_;
  const std::string ignored_syncs_;
  std::mt19937_64 random_;
  CutMoment moment_;  // counts down
  std::map<ino_t, Inode> inodes_;
  std::vector<Tree> trees_;  // the durable one, and each that has followed it

  std::atomic<bool> is_cut_ = false;
  Tree remaining_tree_;
  std::map<ino_t, RemainingFile> remaining_files_;
};

}  // namespace piecefs
