// A mount whose disks can be cut off, taken away and filled. Each is a loop image of the test's
// own.
#pragma once

#include "tests/support/mount_test.h"
#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

struct Disks {
  const char* name;
  const char* mkfs = nullptr;  // null for no image, which needs no root
  const char* size = "400M";
  bool separate_index = false;
  bool packs = true;
  bool adopted = false;

  friend void PrintTo(const Disks& disks, std::ostream* out) { *out << disks.name; }
};

constexpr const char* kMakeExt4 = "mkfs.ext4 -q -m 0 -b 4096";
constexpr const char* kMakeXfs = "mkfs.xfs -q";
constexpr Disks kExt4{"ext4", kMakeExt4};
constexpr Disks kXfs{"xfs", kMakeXfs};
constexpr Disks kExt4WithIndexDisk{"ext4_with_index_disk", kMakeExt4, "400M", true};
constexpr Disks kXfsWithIndexDisk{"xfs_with_index_disk", kMakeXfs, "400M", true};

// Stops the filesystem at `directory` as a power cut would: what it has not written is lost.
void shut_down(const Path& directory);
void write_synced(const Path& path, std::string_view content);
void append_to(const Path& path, std::string_view content);
// As a shell does when it redirects, and any child process when it exits.
void close_a_copy(const File& file);
// A filter file that keeps `names`, with no margin.
std::string filter_keeping(const std::string& name_space, const Names& names, Time date);

class FaultTest : public MountTest {
 protected:
  // Makes the store, and its images at store/ and index/.
  // `fill` makes what is to be adopted.
  void make_store(const Disks& disks, const std::function<void()>& fill = [] {});
  void remove_store();

  // As mount, for a daemon that cut_power() can reach.
  void mount_until_the_cut();
  pid_t daemon_to_cut() const { return daemon_to_cut_; }
  // Shuts every image down, and first kills that daemon without waiting for it. ext4 may report
  // success for an fsync that the shutdown overtakes, which no process hears after a real cut.
  void cut_power();
  // Mounts them again, once nothing has them open.
  void restore_power() const;
  // All of that, for a mounted store.
  void power_cycle();

  // What the kernel may do at any time, and what leaves most to go wrong.
  void write_back_the_journal() const;
  void commit_filesystem_log() const;

  // Of a file below .piecefs/.
  void flip_bit(const std::string& file, uint64_t offset) const;

  // The bytes of data in packs and loose files.
  uint64_t stored_bytes() const;

  const Path inside_ = store_ / ".piecefs";

 private:
  std::vector<std::string> images_;
  pid_t daemon_to_cut_ = 0;
};

}  // namespace piecefs
