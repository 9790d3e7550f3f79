#include "tests/power/seam.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>

namespace piecefs {
namespace {

// Held across each call, so that the disk sees them in the order in which they took effect.
std::mutex seam_mutex;
SimulatedDisk* attached_disk = nullptr;

SimulatedDisk* powered_disk() {
  return attached_disk != nullptr && !attached_disk->is_cut() ? attached_disk : nullptr;
}

// No sync reaches the real disk, which would only cost time.
int simulate_sync(int descriptor, SimulatedDisk::Sync scope) {
  const std::lock_guard lock(seam_mutex);
  if (SimulatedDisk* disk = powered_disk()) disk->sync(descriptor, scope);
  return 0;
}

ssize_t watch_write(int descriptor, const void* bytes, size_t size, uint64_t offset) {
  const std::lock_guard lock(seam_mutex);
  if (SimulatedDisk* disk = powered_disk()) disk->before_write();
  const ssize_t written = syscall(SYS_pwrite64, descriptor, bytes, size, offset);
  if (written < 0) return written;
  if (SimulatedDisk* disk = powered_disk()) {
    disk->after_write(descriptor, {offset, offset + written});
  }
  return written;
}

int watch_directory_operation(long call, auto... arguments) {
  const std::lock_guard lock(seam_mutex);
  if (SimulatedDisk* disk = powered_disk()) disk->before_directory_operation();
  if (syscall(call, arguments...) < 0) return -1;
  if (SimulatedDisk* disk = powered_disk()) disk->after_directory_operation();
  return 0;
}

}  // namespace

Seam::Seam(SimulatedDisk& disk) {
  const std::lock_guard lock(seam_mutex);
  attached_disk = &disk;
}

Seam::~Seam() {
  const std::lock_guard lock(seam_mutex);
  attached_disk = nullptr;
}

// With C linkage, these are the library's functions whatever the namespace.
extern "C" {

int fsync(int descriptor) { return simulate_sync(descriptor, SimulatedDisk::Sync::kFile); }

int fdatasync(int descriptor) { return simulate_sync(descriptor, SimulatedDisk::Sync::kFile); }

int syncfs(int descriptor) noexcept {
  return simulate_sync(descriptor, SimulatedDisk::Sync::kFilesystem);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return watch_write(descriptor, bytes, size, offset);
}

int mkdirat(int directory, const char* name, mode_t mode) noexcept {
  return watch_directory_operation(SYS_mkdirat, directory, name, mode);
}

int unlinkat(int directory, const char* name, int flags) noexcept {
  return watch_directory_operation(SYS_unlinkat, directory, name, flags);
}

int symlinkat(const char* target, int directory, const char* name) noexcept {
  return watch_directory_operation(SYS_symlinkat, target, directory, name);
}

int linkat(int from, const char* name, int to, const char* new_name, int flags) noexcept {
  return watch_directory_operation(SYS_linkat, from, name, to, new_name, flags);
}

int renameat2(int from, const char* name, int to, const char* new_name, unsigned flags) noexcept {
  return watch_directory_operation(SYS_renameat2, from, name, to, new_name, flags);
}

int renameat(int from, const char* name, int to, const char* new_name) noexcept {
  return renameat2(from, name, to, new_name, 0);
}

}  // extern "C"

}  // namespace piecefs
