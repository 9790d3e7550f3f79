#include "util/file.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "util/error.h"
#include "util/hash.h"
#include "util/text.h"

namespace piecefs {
namespace {

int open_beneath(int directory, const std::string& path, int flags, mode_t mode) {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC | O_NOFOLLOW),
               .mode = (flags & O_CREAT) != 0 ? mode : 0,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return static_cast<int>(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how));
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const std::string& path, int flags, mode_t mode) {
  return {check(::open(path.c_str(), flags | O_CLOEXEC, mode), "cannot open {}", path), path};
}

std::string File::proc_path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

struct stat File::stat() const {
  struct stat status{};
  check(fstat(descriptor_, &status), "cannot examine {}", name_);
  return status;
}

std::optional<File::Range> File::next_data(uint64_t offset) const {
  const off_t data = lseek(descriptor_, offset, SEEK_DATA);
  const off_t hole = data < 0 ? data : lseek(descriptor_, data, SEEK_HOLE);
  if (hole < 0 && errno == ENXIO) return std::nullopt;
  check(hole, "cannot examine {}", name_);
  return Range{static_cast<uint64_t>(data), static_cast<uint64_t>(hole)};
}

size_t File::read_at(uint64_t offset, std::span<char> buffer) const {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count =
        check(pread(descriptor_, &buffer[done], buffer.size() - done, offset + done),
              "cannot read {}", name_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::string File::read_all(uint64_t limit_bytes) const {
  const auto check_limit = [&](uint64_t bytes) {
    if (bytes > limit_bytes) fail(EFBIG, "{} is over the limit of {} bytes", name_, limit_bytes);
  };
  const uint64_t expected = size();
  check_limit(expected);
  std::string content;
  content.reserve(expected);
  std::array<char, 64 * kKiB> buffer;
  while (const ssize_t count =
             check(read(descriptor_, buffer.data(), buffer.size()), "cannot read {}", name_)) {
    content.append(buffer.data(), count);
    check_limit(content.size());
  }
  return content;
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        check(pwrite(descriptor_, bytes.data(), bytes.size(), offset), "cannot write {}", name_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::truncate(uint64_t size) const {
  check(ftruncate(descriptor_, size), "cannot resize {}", name_);
}

void File::sync() const { check(fsync(descriptor_), "cannot sync {}", name_); }

void File::sync_data() const { check(fdatasync(descriptor_), "cannot sync {}", name_); }

int File::link_into(const File& directory, const std::string& name) const {
  return linkat(AT_FDCWD, proc_path().c_str(), directory.descriptor_, name.c_str(),
                AT_SYMLINK_FOLLOW);
}

void File::close() { check(::close(std::exchange(descriptor_, -1)), "cannot write {}", name_); }

File File::open_below(const std::string& path, int flags, mode_t mode) const {
  return {check(open_beneath(descriptor_, path, flags, mode), "cannot open {}/{}", name_, path),
          name_ + "/" + path};
}

File File::find_below(const std::string& path, int flags) const {
  const int found = open_beneath(descriptor_, path, flags, 0);
  if (found < 0 && (errno == ENOENT || errno == ENOTDIR)) return {};
  return {check(found, "cannot open {}/{}", name_, path), name_ + "/" + path};
}

File File::make_directories(const std::string& path, mode_t mode) const {
  if (File found = find_below(path, O_RDONLY | O_DIRECTORY)) return found;
  const auto [parent_path, leaf] = split_path(path);
  const File parent = make_directories(parent_path, mode);
  const int result = mkdirat(parent.descriptor_, leaf.c_str(), mode);
  if (result < 0 && errno != EEXIST) check(result, "cannot make {}/{}", name_, path);
  return open_below(path, O_RDONLY | O_DIRECTORY);
}

void File::remove(const std::string& name) const {
  const int result = unlinkat(descriptor_, name.c_str(), 0);
  if (result < 0 && errno != ENOENT) check(result, "cannot remove {}/{}", name_, name);
}

std::vector<DirectoryEntry> File::list() const {
  const File directory = open_below(".", O_RDONLY | O_DIRECTORY);
  std::vector<DirectoryEntry> entries;
  alignas(dirent64) std::array<char, 64 * kKiB> buffer;
  while (const ssize_t filled =
             check(getdents64(directory.descriptor_, buffer.data(), buffer.size()),
                   "cannot list {}", name_)) {
    for (ssize_t at = 0; at < filled;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      at += entry->d_reclen;
      std::string name = entry->d_name;
      if (name == "." || name == "..") continue;
      const mode_t type = entry->d_type == DT_UNKNOWN
                              ? open_below(name, O_PATH).stat().st_mode & S_IFMT
                              : DTTOIF(entry->d_type);
      entries.push_back({std::move(name), type, entry->d_ino});
    }
  }
  return entries;
}

void replace_file(const File& directory, const std::string& name, std::string_view content) {
  const std::string temporary = fmt::format(".piecefs-{:016x}", random_number());
  File file = directory.open_below(temporary, O_WRONLY | O_CREAT | O_EXCL, 0666);
  try {
    file.write_at(0, content);
    file.sync();
    file.close();
    check(renameat(directory.descriptor(), temporary.c_str(), directory.descriptor(), name.c_str()),
          "cannot write {}/{}", directory.name(), name);
  } catch (const Error&) {
    directory.remove(temporary);
    throw;
  }
  directory.sync();
}

std::pair<std::string, std::string> split_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {".", std::string(path)};
  return {std::string(path.substr(0, std::max<size_t>(slash, 1))),
          std::string(path.substr(slash + 1))};
}

}  // namespace piecefs
