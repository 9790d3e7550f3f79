// What the filesystem below a store really does, found by trying it where that is possible.
//
// The trials use a small file of random bytes, kSampleFile. It stays, so that a full disk can be
// tried too.
#pragma once

#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

constexpr const char* kSampleFile = "sample";

// Whether a hole of 4 KiB gives its space back. Empty if the disk is too full to try.
std::optional<bool> small_holes_free_space(const File& directory);

// If not, each file needs a sync of its own.
bool syncfs_reaches_files(const File& directory);

// Makes every rename and removal durable, and where syncfs reaches them, every file too.
void sync_disk(const File& directory);

// Whether the disk of `directory` still takes a synced write. A full one counts as sound.
bool takes_writes(const File& directory);

// Tells whether a disk is still there, whatever the caches say. Not thread-safe.
class DiskProbe {
 public:
  explicit DiskProbe(const File& directory);

  // Costs one read where a read reaches the device, and elsewhere a write now and then.
  bool answers();
  const File& directory() const { return directory_; }

 private:
  const File& directory_;
  Duration next_write_{};  // an uptime
};

}  // namespace piecefs
