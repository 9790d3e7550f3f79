#include "fs/admin/spill/mount_point.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "fs/admin/adoption/node_directory.h"
#include "fs/store/base/guards.h"
#include "fs/store/base/layout.h"
#include "util/directory.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

namespace piecefs {
namespace {

namespace stdfs = std::filesystem;

bool is_within(const stdfs::path& path, const stdfs::path& directory) {
  return (path / "").string().starts_with((directory / "").string());
}

bool has_directory(const File& parent, const std::string& name) {
  const auto status = examine(parent, name);
  return status && S_ISDIR(status->st_mode);
}

bool is_vacant(const File& bare) {
  return std::ranges::all_of(bare.list(), [&](const DirectoryEntry& entry) {
    return entry.name == "lost+found" || is_guard(bare, entry.name);
  });
}

bool has_spill(const File& bare) {
  return std::ranges::any_of(bare.list(), [](const DirectoryEntry& entry) {
    const std::string name = name_before_spill(entry.name).value_or(entry.name);
    return S_ISDIR(entry.type) && std::ranges::count(kGuardedNames, name) > 0;
  });
}

void check_apart(const stdfs::path& mount_point, const stdfs::path& store) {
  if (is_within(mount_point, store / kStoreDirectory)) {
    fail(EINVAL, "mounting at {} would hide a part of the store itself", mount_point.string());
  }
  for (const char* name : kGuardedNames) {
    if (!is_within(store, mount_point / name)) continue;
    fail(EINVAL, "the store is in {}/{}, and a mount point needs that name; move the store",
         mount_point.string(), name);
  }
}

// Half-way through either task, blobs/ there has the store's own pieces.
void check_no_task(const File& bare) {
  const std::string task_path = fmt::format("{}/task", kStoreDirectory);
  std::string task;
  if (examine(bare, kDiscardedDirectory)) task = "eject";
  if (const File marker = bare.find_below(task_path, O_RDONLY | O_NONBLOCK)) {
    task = marker.read_all(kKiB);
  }
  if (task.empty()) return;
  fail(EBUSY, "`piecefs {}` has not finished with {}; run it again", printable(task), bare.name());
}

void check_only_spill(const File& bare, bool is_the_store) {
  const std::string& path = bare.name();
  if (examine(bare, kVerificationFile)) {
    const char* remedy = is_the_store ? "move the node's files to a directory of their own, and "
                                        "make that a store with `piecefs init --adopt`"
                                      : "make it a store with `piecefs init --adopt`";
    fail(ENOTEMPTY,
         "{0} has {1}, so it is a node's own directory, and a mount would hide it; {2}. If its "
         "pieces belong in this store, delete {1}, and the mount takes them in",
         path, kVerificationFile, remedy);
  }
  if (!is_the_store && examine(bare, kStoreDirectory) && has_spill(bare)) {
    fail(ENOTEMPTY,
         "{} is another store, and a mount would hide uploads that it has yet to take in; mount "
         "that store there first, or choose another mount point",
         path);
  }
  for (const char* name : kGuardedNames) {
    const auto status = examine(bare, name);
    if (!status || !S_ISLNK(status->st_mode)) continue;
    fail(EEXIST, "{}/{} is a link, by which uploads could land outside the store; move it away",
         path, name);
  }
}

// On a read-only filesystem an empty directory hides nothing, and nothing can land in it.
bool is_harmless(const File& bare, const std::string& name) {
  if (faccessat(bare.descriptor(), name.c_str(), W_OK, 0) == 0 || errno != EROFS) return false;
  return bare.open_below(name, kListable).list().empty();
}

void swap_for_guard(const File& bare, const std::string& name) {
  const std::string spill = new_spill_name(name);
  const int at = bare.descriptor();
  make_guard(bare, spill);
  if (renameat2(at, name.c_str(), at, spill.c_str(), RENAME_EXCHANGE) < 0) {
    // Not every filesystem can swap. This leaves the name free for a moment, and reports any other
    // cause.
    bare.remove(spill);
    move_entry(bare, name, bare, spill);
    make_guard(bare, name);
  }
  log(Severity::kInfo, fmt::format("{}/{} is now {}", bare.name(), name, spill));
}

void clear_interrupted_swaps(const File& bare) {
  for (const DirectoryEntry& entry : bare.list()) {
    if (name_before_spill(entry.name) && is_guard(bare, entry.name)) bare.remove(entry.name);
  }
}

}  // namespace

void guard_mount_point(const std::string& path, const std::string& store_path) {
  std::error_code ignored;  // opening either of them gives the better message
  if (!stdfs::exists(stdfs::path(store_path) / kStoreDirectory, ignored)) {
    const File bare(::open(path.c_str(), kListable | O_CLOEXEC), path);
    if (bare && is_vacant(bare)) add_guards(bare);
    return;
  }
  const stdfs::path store = stdfs::canonical(store_path);
  check_apart(stdfs::weakly_canonical(stdfs::absolute(path), ignored), store);
  stdfs::create_directories(path, ignored);
  const File bare = File::open(path, kListable);
  check_no_task(bare);
  check_only_spill(bare, stdfs::equivalent(path, store));

  // A running node may make a directory at any moment until the guard is there, so the free names
  // come first, and each is looked at again.
  add_guards(bare);
  for (const char* name : kGuardedNames) {
    while (has_directory(bare, name) && !is_harmless(bare, name)) {
      swap_for_guard(bare, name);
      bare.sync();
    }
  }
  clear_interrupted_swaps(bare);
}

void guard_free_names(const std::string& path) {
  const File bare = File::open(path, kListable);
  if (!examine(bare, kVerificationFile)) add_guards(bare);
}

}  // namespace piecefs
