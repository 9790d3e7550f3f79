// One side of a comparison between the mount and a plain directory.
#pragma once

#include <array>

#include "tests/support/support.h"
#include "util/directory.h"
#include "util/file.h"

namespace piecefs {

// Every operation gives what a client would see, as text: "ok", a value, or an errno's name.
class World {
 public:
  static constexpr size_t kHandles = 6;

  explicit World(Path root) : root_(std::move(root)) {}

  Path at(const std::string& path) const { return root_ / path; }
  int descriptor(size_t handle) const { return handles_[handle].descriptor(); }
  static std::string result(ssize_t returned);

  std::string open(size_t handle, const std::string& path, int flags, mode_t mode);
  std::string close(size_t handle);
  std::string read(size_t handle, uint64_t offset, size_t size) const;
  // Stores `bytes` through a shared mapping, as far as the file reaches, and reads all of it so.
  std::string write_mapped(size_t handle, uint64_t offset, std::string_view bytes) const;

  std::string examine(const std::string& path) const;
  std::string examine(size_t handle) const;
  std::string list(const std::string& path) const;
  // Attributes, content and link targets of everything below `path`, one line each.
  std::string describe_all(const std::string& path) const;

 private:
  const Path root_;
  std::array<File, kHandles> handles_;
};

// Times before this were set by a test and must be exact. Later ones come from a clock.
constexpr time_t kLatestSetTime = 1'000'000'000;

}  // namespace piecefs
