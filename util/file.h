// An owned file descriptor. Every failure throws an Error that names the file.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace piecefs {

struct DirectoryEntry {
  std::string name;
  mode_t type = 0;  // S_IFREG, S_IFDIR and so on
  uint64_t inode = 0;
};

class File {
 public:
  File() = default;
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  // Opens a path that the user gave.
  static File open(const std::string& path, int flags, mode_t mode = 0666);

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  // A path that means this very file, for the calls that take no descriptor.
  std::string proc_path() const;

  struct stat stat() const;
  uint64_t size() const { return stat().st_size; }
  uint64_t allocated_bytes() const { return stat().st_blocks * S_BLKSIZE; }
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
  };
  // The first bytes from `offset` on that are no hole. Moves the file's position.
  std::optional<Range> next_data(uint64_t offset) const;
  // Fills `buffer`, or as much of it as the file has.
  size_t read_at(uint64_t offset, std::span<char> buffer) const;
  // Reads from the current position to the end; EFBIG if that is over `limit_bytes`.
  std::string read_all(uint64_t limit_bytes = UINT64_MAX) const;
  void write_at(uint64_t offset, std::string_view bytes) const;
  void truncate(uint64_t size) const;
  void sync() const;
  void sync_data() const;
  // Gives this very file another name. Returns the system call's result.
  int link_into(const File& directory, const std::string& name) const;
  // Closes now, because some files report errors only then.
  void close();

  // For a directory. These never follow a symbolic link and never leave the directory.
  File open_below(const std::string& path, int flags, mode_t mode = 0600) const;
  // As open_below, but a path that does not exist gives an empty File.
  File find_below(const std::string& path, int flags) const;
  // Opens the directory at `path`, making it and its parents where they are missing.
  File make_directories(const std::string& path, mode_t mode = 0700) const;
  // Removes a name that is not a directory. One that is already gone is no error.
  void remove(const std::string& name) const;
  std::vector<DirectoryEntry> list() const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

// Replaces `name` in `directory` durably: a crash leaves the old content or the new.
void replace_file(const File& directory, const std::string& name, std::string_view content);

// "a/b/c" gives {"a/b", "c"}, and "c" gives {".", "c"}.
std::pair<std::string, std::string> split_path(std::string_view path);

}  // namespace piecefs
