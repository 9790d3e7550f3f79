// Finds the mount that a path leads into.
#pragma once

#include <optional>
#include <string>

namespace piecefs {

struct MountPath {
  // Never looks a piece's own name up, as that would count as a trash hit. The path need not exist.
  static std::optional<MountPath> find(const std::string& path);
  // ENOENT where find() gives none.
  static MountPath of(const std::string& path);

  // For a path in blobs/ or the trash, what it stands for below blobs/. That is empty at their
  // tops.
  std::optional<std::string> below_blobs() const;
  // Empty unless it is at or below a day of the trash.
  std::string trash_day() const;

  std::string mount;   // absolute
  std::string inside;  // without a slash at either end
};

}  // namespace piecefs
