#include "fs/admin/spill/mount_point.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "fs/admin/adoption/node_directory.h"
#include "fs/admin/spill/node_entries.h"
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

bool is_vacant(const File& bare) {
  return std::ranges::all_of(bare.list(), [&](const DirectoryEntry& entry) {
    return entry.name == "lost+found" || is_guard(bare, entry.name);
  });
}

// Opening the store refuses this too, but only after the guards are made.
void check_own(const std::string& store_path, const struct stat& insides) {
  if (insides.st_uid == geteuid()) return;
  fail(EACCES,
       "{}/{} belongs to user {}, and only that user may open it; run this command as that user, "
       "or hand the store over with `chown -R`",
       store_path, kStoreDirectory, insides.st_uid);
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

void check_not_a_nodes_own(const File& bare, bool is_the_store) {
  if (!examine(bare, kVerificationFile)) return;
  const char* remedy = is_the_store ? "move the node's files to a directory of their own, and "
                                      "make that a store with `piecefs init --adopt`"
                                    : "make it a store with `piecefs init --adopt`";
  fail(ENOTEMPTY,
       "{0} has {1}, so it is a node's own directory, and a mount would hide it; {2}. If its "
       "pieces belong in this store, delete {1}, and the mount takes them in",
       bare.name(), kVerificationFile, remedy);
}

void check_other_store_has_no_spill(const File& bare) {
  for (const DirectoryEntry& entry : bare.list()) {
    if (!may_hold_uploads(bare, entry)) continue;
    fail(ENOTEMPTY,
         "{0} is another store, and a mount would hide uploads that it has yet to take in; mount "
         "that store there first, and if {0}/{1} stays, move it away",
         bare.name(), printable(entry.name));
  }
}

void check_no_links(const File& bare) {
  for (const char* name : kGuardedNames) {
    const auto status = examine(bare, name);
    if (!status || !S_ISLNK(status->st_mode)) continue;
    fail(EEXIST, "{}/{} is a link, by which uploads could land outside the store; move it away",
         bare.name(), name);
  }
}

bool is_the_store(const File& bare, const std::string& store_path) {
  return stdfs::equivalent(bare.name(), store_path);
}

// Refuses a mount point where a mount would hide pieces.
void check_mount_point(const File& bare, const std::string& store_path) {
  check_no_task(bare);
  check_not_a_nodes_own(bare, is_the_store(bare, store_path));
  check_no_links(bare);
  if (is_the_store(bare, store_path)) return;
  if (examine(bare, kStoreDirectory)) check_other_store_has_no_spill(bare);
  const auto users_entry = find_users_entry(bare);
  if (!users_entry) return;
  for (const std::string name : kGuardedNames) {
    const Maker maker = find_maker(bare, name);
    if (maker == Maker::kNode || (maker == Maker::kUser && name != "blobs")) continue;
    fail(ENOTEMPTY,
         "mounting at {0} would hide the files in {0}/{1}, which may not all be pieces, as {2} is "
         "beside them; move the other entries away to have them taken in, or make {0} a store with "
         "`piecefs init --adopt`",
         bare.name(), name, printable(*users_entry));
  }
}

// On a read-only filesystem an empty directory hides nothing, and nothing can land in it.
bool is_harmless(const File& bare, const std::string& name) {
  if (faccessat(bare.descriptor(), name.c_str(), W_OK, 0) == 0 || errno != EROFS) return false;
  return !has_filled_directory(bare, name);
}

void swap_for_guard(const File& bare, const std::string& name) {
  if (is_sealed(bare)) {
    fail(EPERM,
         "{0}/{1} has to make way for a guard, but {0} is immutable or read-only; run `chattr -i "
         "{0}` or make its filesystem writable, and mount again",
         bare.name(), name);
  }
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

// A running node may make a directory at any moment until the guard is there, so each name is
// looked at again.
void swap_directories(const File& bare, const std::string& store_path) {
  // blobs/ goes last, as it tells whose trash/ is.
  for (size_t left = kGuardedNames.size(); left > 0; --left) {
    const char* name = kGuardedNames[left - 1];
    if (!is_the_store(bare, store_path) && find_maker(bare, name) != Maker::kNode) continue;
    while (has_directory(bare, name) && !is_harmless(bare, name)) {
      swap_for_guard(bare, name);
      bare.sync();
    }
  }
}

}  // namespace

void guard_before_opening(const std::string& path, const std::string& store_path) {
  const File bare(::open(path.c_str(), kListable | O_CLOEXEC), path);
  struct stat insides{};
  if (stat((stdfs::path(store_path) / kStoreDirectory).c_str(), &insides) < 0) {
    if (bare && is_vacant(bare)) add_guards(bare);
    return;
  }
  check_own(store_path, insides);
  std::error_code ignored;  // opening it gives the better message
  check_apart(stdfs::weakly_canonical(stdfs::absolute(path), ignored),
              stdfs::canonical(store_path));
  if (!bare) return;
  check_mount_point(bare, store_path);
  add_guards(bare);
}

File claim_mount_point(const std::string& path, const std::string& store_path) {
  std::error_code ignored;  // opening it gives the better message
  stdfs::create_directories(path, ignored);
  File bare = File::open(path, kListable);
  check_mount_point(bare, store_path);
  add_guards(bare);
  swap_directories(bare, store_path);
  clear_interrupted_swaps(bare);
  // An open directory keeps its disk busy, so it is held only where there is need.
  return is_sealed(bare) ? std::move(bare) : File();
}

void guard_unused_names(const File& bare) {
  if (examine(bare, kVerificationFile)) return;
  // This fails for all but an empty directory.
  for (const char* name : kGuardedNames) unlinkat(bare.descriptor(), name, AT_REMOVEDIR);
  add_guards(bare);
}

}  // namespace piecefs
