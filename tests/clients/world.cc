#include "tests/clients/world.h"

#include <dirent.h>
#include <sys/mman.h>
#include <unistd.h>

#include <set>

#include "util/directory.h"
#include "util/hash.h"

namespace piecefs {
namespace {

std::string digest(std::string_view bytes) {
  return fmt::format("{} bytes {:016x}", bytes.size(), checksum(bytes, 0));
}

std::string attributes_of(const struct stat& status) {
  std::string common =
      fmt::format("mode {:o} owner {}:{}", status.st_mode, status.st_uid, status.st_gid);
  if (S_ISDIR(status.st_mode)) return common;
  const timespec mtime = status.st_mtim.tv_sec < kLatestSetTime ? status.st_mtim : timespec{};
  return fmt::format("{} size {} links {} mtime {}.{}", common, status.st_size, status.st_nlink,
                     mtime.tv_sec, mtime.tv_nsec);
}

}  // namespace

std::string World::result(ssize_t returned) {
  if (returned < 0) return strerrorname_np(errno);
  return returned == 0 ? "ok" : std::to_string(returned);
}

std::string World::open(size_t handle, const std::string& path, int flags, mode_t mode) {
  const int opened = ::open(at(path).c_str(), flags | O_CLOEXEC, mode);
  if (opened < 0) return result(opened);
  handles_[handle] = File(opened, path);
  return "ok";
}

std::string World::close(size_t handle) {
  return handles_[handle] ? error_of([&] { handles_[handle].close(); }).what() : "closed";
}

std::string World::read(size_t handle, uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count = pread(descriptor(handle), bytes.data(), size, offset);
  return count < 0 ? result(count) : digest({bytes.data(), static_cast<size_t>(count)});
}

std::string World::write_mapped(size_t handle, uint64_t offset, std::string_view bytes) const {
  const size_t size = handles_[handle].size();
  if (S_ISDIR(handles_[handle].stat().st_mode) || size == 0) return "nothing to map";
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(handle), 0);
  if (mapping == MAP_FAILED) return result(-1);
  char* const start = static_cast<char*>(mapping);
  bytes.copy(start + offset % size, size - offset % size);
  std::string content = digest({start, size});
  munmap(mapping, size);
  return content;
}

std::string World::examine(const std::string& path) const {
  struct stat status{};
  return lstat(at(path).c_str(), &status) < 0 ? result(-1) : attributes_of(status);
}

std::string World::examine(size_t handle) const {
  struct stat status{};
  return fstat(descriptor(handle), &status) < 0 ? result(-1) : attributes_of(status);
}

std::string World::list(const std::string& path) const {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(at(path).c_str()), closedir);
  if (!directory) return result(-1);
  std::multiset<std::string> entries;
  while (const dirent* entry = readdir(directory.get())) {
    struct stat status{};
    const bool inode_differs =
        entry->d_name[0] != '.' &&
        fstatat(dirfd(directory.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_ino != entry->d_ino;
    entries.insert(fmt::format("{}:{}{}", entry->d_name, entry->d_type, inode_differs ? "!" : ""));
  }
  return fmt::format("{}", fmt::join(entries, " "));
}

std::string World::describe_all(const std::string& path) const {
  std::set<std::string> lines;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(at(path))) {
    const std::string name = entry.path().lexically_relative(root_);
    const std::string content = entry.is_symlink() ? std::filesystem::read_symlink(entry).string()
                                : entry.is_regular_file() ? digest(read_file(entry))
                                                          : "";
    lines.insert(fmt::format("{} {} {}", name, examine(name), content));
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace piecefs
