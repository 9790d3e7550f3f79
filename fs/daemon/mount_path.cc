#include "fs/daemon/mount_path.h"

#include <filesystem>

#include "fs/daemon/mount_table.h"
#include "fs/store/names.h"
#include "util/error.h"

namespace piecefs {
namespace {

using Path = std::filesystem::path;

// With links resolved as far as the path exists.
Path resolved(const Path& path) {
  try {
    return real_path(path);
  } catch (const Error&) {
    if (!path.has_relative_path()) throw;
    return (resolved(path.parent_path()) / path.filename()).lexically_normal();
  }
}

bool is_within(const Path& path, const Path& directory) {
  return std::mismatch(directory.begin(), directory.end(), path.begin(), path.end()).first ==
         directory.end();
}

// Through a bind mount of a directory too, if the whole mount can be seen somewhere.
std::optional<MountPath> in_mount_table(const Path& path) {
  const std::vector<MountEntry> mounts = piecefs_mounts();
  const MountEntry* nearest = nullptr;
  for (const MountEntry& mount : mounts) {
    if (!is_within(path, mount.mount_point)) continue;
    if (nearest == nullptr || mount.mount_point.size() >= nearest->mount_point.size())
      nearest = &mount;
  }
  if (nearest == nullptr) return std::nullopt;
  const Path below = path.lexically_relative(nearest->mount_point);
  std::string inside = (nearest->root / below).lexically_normal().relative_path();
  if (inside.ends_with('/')) inside.pop_back();
  if (nearest->root == "/") return MountPath{nearest->mount_point, inside};
  for (const MountEntry& whole : mounts) {
    if (whole.device == nearest->device && whole.root == "/")
      return MountPath{whole.mount_point, inside};
  }
  return std::nullopt;
}

}  // namespace

std::optional<MountPath> MountPath::find(const std::string& path) {
  if (path.empty()) return std::nullopt;
  const Path whole = std::filesystem::absolute(path);
  auto found =
      in_mount_table((resolved(whole.parent_path()) / whole.filename()).lexically_normal());
  if (found && found->below_blobs()) return found;
  return in_mount_table(resolved(whole));  // its last name may be a link
}

MountPath MountPath::of(const std::string& path) {
  auto found = find(path);
  if (!found) fail(ENOENT, "{} is not a piecefs mount, nor in one", path);
  return std::move(*found);
}

std::string MountPath::trash_day() const {
  const auto [top, rest] = split_namespace(inside);
  if (top != ".trash" && top != "trash") return "";
  return std::string(split_namespace(split_namespace(rest).second).first);
}

std::optional<std::string> MountPath::below_blobs() const {
  const auto [top, rest] = split_namespace(inside);
  if (top == "blobs") return std::string(rest);
  if (top != ".trash" && top != "trash") return std::nullopt;
  const auto [namespace_name, from_day] = split_namespace(rest);
  const std::string_view below_day = split_namespace(from_day).second;
  if (below_day.empty()) return std::string(namespace_name);
  return fmt::format("{}/{}", namespace_name, below_day);
}

}  // namespace piecefs
