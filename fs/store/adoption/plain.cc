#include "fs/store/adoption/plain.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include "fs/store/base/disk.h"
#include "fs/store/catalog/spelling.h"
#include "fs/store/catalog/timeline.h"
#include "gc/support/error.h"
#include "gc/support/text.h"

namespace piecefs {

uint64_t home_slot(std::string_view day) {
  std::string digits(day);
  std::erase(digits, '-');
  return day.empty() ? kAdoptedSlot : std::stoull(digits);
}

std::optional<std::string> day_of_slot(std::string name) {
  if (name.size() != std::string_view("YYYYMMDD").size()) return std::nullopt;
  name.insert(6, "-").insert(4, "-");
  return is_day(name) ? std::optional(name) : std::nullopt;
}

bool is_storj_piece(std::string_view path) {
  const auto [prefix, leaf] = split_path(path.substr(path.find('/') + 1));
  const Spelling spelling = read_spelling(leaf).spelling;
  return prefix.size() == 2 && (spelling == Spelling::kStorj || spelling == Spelling::kStorjBare);
}

Time upload_time_from(Time mtime) { return std::max(mtime, Corrections::kEarliestPlausible); }

std::string absence_marker(std::string_view directory) {
  return fmt::format("without-{}", directory);
}

std::optional<struct stat> examine(const File& directory, const std::string& name) {
  struct stat status {};
  const int result = fstatat(directory.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  if (result < 0 && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  check(result, "cannot examine {}/{}", directory.name(), name);
  return status;
}

bool try_move(const File& from, const std::string& name, const File& to,
              const std::string& new_name) {
  // Not RENAME_NOREPLACE, which ZFS long lacked. Nobody else works in these directories.
  if (examine(to, new_name)) return false;
  check(renameat(from.descriptor(), name.c_str(), to.descriptor(), new_name.c_str()),
        "cannot move {}/{}", from.name(), name);
  return true;
}

void move_entry(const File& from, const std::string& name, const File& to,
                const std::string& new_name) {
  if (try_move(from, name, to, new_name)) return;
  fail(EEXIST, "cannot move {}/{}, because {}/{} exists; move one of them away", from.name(), name,
       to.name(), new_name);
}

bool remove_if_hollow(const File& directory, const std::string& name) {
  const auto status = examine(directory, name);
  if (!status || !S_ISDIR(status->st_mode)) return !status;
  const File inside = directory.open_below(name, kListable);
  bool hollow = true;
  for (const DirectoryEntry& entry : inside.list()) {
    hollow &= S_ISDIR(entry.type) && remove_if_hollow(inside, entry.name);
  }
  if (!hollow) return false;
  check(unlinkat(directory.descriptor(), name.c_str(), AT_REMOVEDIR), "cannot remove {}",
        inside.name());
  return true;
}

void sync_disk(const File& directory) {
  check(syncfs(directory.descriptor()), "cannot sync {}", directory.name());
  // A synced write has the filesystem below commit all that came before it.
  if (!syncfs_reaches_files(directory) && !takes_writes(directory)) {
    fail(EIO, "cannot sync {}", directory.name());
  }
}

uint64_t available_bytes(const File& directory) {
  struct statvfs disk {};
  check(fstatvfs(directory.descriptor(), &disk), "cannot examine the disk of {}", directory.name());
  return disk.f_bavail * disk.f_frsize;
}

}  // namespace piecefs
