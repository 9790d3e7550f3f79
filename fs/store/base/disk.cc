#include "fs/store/base/disk.h"

#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>

#include "util/bytes.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/log.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kSmallHoleBytes = 4 * kKiB;
// Too large for a filesystem to keep in the file's metadata.
constexpr uint64_t kSampleBytes = 4 * kSmallHoleBytes;
constexpr Duration kWriteProbeInterval = std::chrono::seconds(5);
constexpr uint32_t kZfsMagic = 0x2fc12fc1;

uint32_t filesystem_type(const File& directory) {
  struct statfs disk{};
  check(fstatfs(directory.descriptor(), &disk), "cannot examine the disk of {}", directory.name());
  return disk.f_type;
}

// Whatever of it is missing is written anew.
File complete_sample(const File& directory) {
  File sample = directory.open_below(kSampleFile, O_RDWR | O_CREAT);
  if (sample.size() == kSampleBytes && sample.allocated_bytes() >= kSampleBytes) return sample;
  // Random, so that it cannot be compressed.
  std::string bytes;
  while (bytes.size() < kSampleBytes) bytes += bytes_of(random_number());
  sample.write_at(0, bytes);
  sample.sync();
  return sample;
}

long sectors_read_by_this_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock;
}

enum class ReadOutcome { kFromDevice, kFromCache, kFailed };

ReadOutcome read_sample(const File& directory) try {
  // For writing, which a filesystem refuses once errors have made it read-only.
  const File sample = directory.open_below(kSampleFile, O_RDWR);
  // Some filesystems refuse O_DIRECT, and some accept and ignore it.
  fcntl(sample.descriptor(), F_SETFL, O_DIRECT);
  posix_fadvise(sample.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  alignas(kSmallHoleBytes) std::array<char, kSmallHoleBytes> block;
  const long before = sectors_read_by_this_thread();
  if (pread(sample.descriptor(), block.data(), block.size(), 0) <= 0) return ReadOutcome::kFailed;
  const bool reached_device = sectors_read_by_this_thread() > before;
  return reached_device ? ReadOutcome::kFromDevice : ReadOutcome::kFromCache;
} catch (const Error&) {
  return ReadOutcome::kFailed;
}

}  // namespace

std::optional<bool> small_holes_free_space(const File& directory) {
  // These free only whole extents or records, whatever a file's count of blocks says.
  const uint32_t type = filesystem_type(directory);
  if (type == BTRFS_SUPER_MAGIC || type == kZfsMagic) return false;
  std::optional<bool> freed;
  try {
    const File sample = complete_sample(directory);
    const uint64_t before = sample.allocated_bytes();
    fallocate(sample.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kSmallHoleBytes,
              kSmallHoleBytes);
    freed = sample.allocated_bytes() + kSmallHoleBytes <= before;
    complete_sample(directory);
  } catch (const Error& error) {
    log(Severity::kDebug, fmt::format("trying whether holes free space: {}", error.what()));
  }
  return freed;
}

bool syncfs_reaches_files(const File& directory) {
  // The kernel does not pass the call on to a FUSE server, such as mergerfs.
  return filesystem_type(directory) != FUSE_SUPER_MAGIC;
}

bool takes_writes(const File& directory) {
  try {
    const File probe = directory.open_below("probe", O_WRONLY | O_CREAT);
    probe.write_at(0, "?");
    probe.sync();
    directory.remove("probe");
    return true;
  } catch (const Error& error) {
    const int code = error.code();
    return code == ENOSPC || code == EDQUOT || code == EMFILE || code == ENFILE || code == ENOMEM;
  }
}

DiskProbe::DiskProbe(const File& directory) : directory_(directory) {
  try {
    complete_sample(directory);
  } catch (const Error& error) {
    log(Severity::kWarning, fmt::format("probing the disk by writes: {}", error.what()));
  }
}

bool DiskProbe::answers() {
  const ReadOutcome read = read_sample(directory_);
  if (read == ReadOutcome::kFromDevice) return true;
  const Duration uptime = system_clock().uptime();
  if (read == ReadOutcome::kFromCache && uptime < next_write_) return true;
  next_write_ = uptime + kWriteProbeInterval;
  return takes_writes(directory_);
}

void sync_disk(const File& directory) {
  check(syncfs(directory.descriptor()), "cannot sync {}", directory.name());
  // A synced write has the filesystem below commit all that came before it.
  if (!syncfs_reaches_files(directory) && !takes_writes(directory)) {
    fail(EIO, "cannot sync {}", directory.name());
  }
}

}  // namespace piecefs
