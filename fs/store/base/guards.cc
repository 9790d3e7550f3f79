#include "fs/store/base/guards.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "util/error.h"
#include "util/hash.h"

namespace piecefs {
namespace {

// Guards are recognised by this text, so it must never change.
constexpr std::string_view kGuardText =
    "This file is a piecefs guard. A store belongs on this directory, and is not mounted here.\n"
    "The file stands where a storage node would make a directory, so that uploads fail instead\n"
    "of landing outside the store. Delete it only if no store will be mounted here again.\n";

// The sticky bit marks a guard that a crash or a full disk has left without its text.
constexpr mode_t kGuardMode = S_ISVTX | S_IRUSR | S_IRGRP | S_IROTH;

constexpr std::string_view kSpillInfix = ".spill-";
constexpr size_t kSpillDigits = 16;

}  // namespace

bool is_sealed(const File& directory) {
  struct statvfs disk{};
  check(fstatvfs(directory.descriptor(), &disk), "cannot examine the disk of {}", directory.name());
  if ((disk.f_flag & ST_RDONLY) != 0) return true;
  struct statx status{};
  check(statx(directory.descriptor(), "", AT_EMPTY_PATH, 0, &status), "cannot examine {}",
        directory.name());
  return (status.stx_attributes & STATX_ATTR_IMMUTABLE) != 0;
}

bool is_guard(const File& directory, const std::string& name) {
  const std::string guarded = name_before_spill(name).value_or(name);
  if (std::ranges::find(kGuardedNames, guarded) == kGuardedNames.end()) return false;
  const File entry = directory.find_below(name, O_PATH);
  if (!entry) return false;
  const struct stat status = entry.stat();
  if (!S_ISREG(status.st_mode)) return false;
  if (status.st_size == 0) return (status.st_mode & (S_ISVTX | S_IWUSR)) == S_ISVTX;
  if (static_cast<size_t>(status.st_size) != kGuardText.size()) return false;
  return File::open(entry.proc_path(), O_RDONLY).read_all() == kGuardText;
}

void make_guard(const File& directory, const std::string& name) {
  const int descriptor = openat(directory.descriptor(), name.c_str(),
                                O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kGuardMode);
  if (descriptor < 0 && errno == EEXIST) return;
  check(descriptor, "cannot make a guard in {}, without which uploads could land there",
        directory.name());
  const File guard(descriptor, directory.name() + "/" + name);
  // Undoes the umask. A filesystem without modes may refuse, and the guard works all the same.
  fchmod(descriptor, kGuardMode);
  try {
    guard.write_at(0, kGuardText);
  } catch (const Error& error) {
    // A store on a full disk has to mount, so that its trash can be purged.
    if (error.code() != ENOSPC && error.code() != EDQUOT) throw;
  }
  guard.sync();
}

void add_guards(const File& directory) {
  if (is_sealed(directory)) return;
  for (const char* name : kGuardedNames) make_guard(directory, name);
  directory.sync();
}

void remove_guards(const File& directory) {
  for (const DirectoryEntry& entry : directory.list()) {
    if (is_guard(directory, entry.name)) directory.remove(entry.name);
  }
}

std::string new_spill_name(std::string_view guarded_name) {
  return fmt::format("{}{}{:0{}x}", guarded_name, kSpillInfix, random_number(), kSpillDigits);
}

std::optional<std::string> name_before_spill(std::string_view name) {
  for (const char* guarded : kGuardedNames) {
    const std::string prefix = fmt::format("{}{}", guarded, kSpillInfix);
    if (name.starts_with(prefix) && name.size() == prefix.size() + kSpillDigits) return guarded;
  }
  return std::nullopt;
}

}  // namespace piecefs
