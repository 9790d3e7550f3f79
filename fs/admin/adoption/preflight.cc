#include "fs/admin/adoption/preflight.h"

#include <mntent.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "fs/admin/adoption/eject.h"
#include "fs/admin/adoption/entry_checks.h"
#include "fs/admin/adoption/node_directory.h"
#include "fs/store/base/guards.h"
#include "fs/store/pieces/indexer.h"
#include "util/directory.h"

namespace piecefs {
namespace {

namespace stdfs = std::filesystem;

// The ballast, and what has to stay free beside it.
constexpr uint64_t kLeastIndexBytes = 8 * kMiB;
constexpr size_t kSampledSubdirectories = 8;

// With a slash at the end.
std::string prefix_of(const File& directory) {
  return stdfs::read_symlink(directory.proc_path()) / "";
}

void check_node_shape(const File& directory) {
  const std::string& path = directory.name();
  for (const char* name : {".control", ".status", ".trash"}) {
    if (!examine(directory, name)) continue;
    fail(EEXIST,
         "{0}/{1} exists, and a mount needs that name; if {0} is a piecefs mount it is a "
         "store already, and otherwise rename {1}",
         path, name);
  }
  const auto has = [&](const char* name) {
    return examine(directory, name) && !is_guard(directory, name);
  };
  for (const char* name : {"blobs", "trash"}) {
    if (!has(name) || S_ISDIR(examine(directory, name)->st_mode)) continue;
    fail(ENOTDIR, "{}/{} is a link or a file; put the directory itself there", path, name);
  }
  if (has("blobs") || has("hashstore")) return;
  if (examine(directory, "storage/blobs") || examine(directory, "storage/hashstore")) {
    fail(EINVAL, "{} has no blobs/; the pieces are in {}", path,
         (stdfs::path(path) / "storage").string());
  }
  fail(EINVAL,
       "{} has no blobs/ to adopt; --namespace NAME takes all of it as one namespace, and "
       "`piecefs init` without --adopt makes a new store",
       path);
}

// Moving a directory changes its `..`.
void check_movable(const File& directory) {
  for (const DirectoryEntry& entry : directory.list()) {
    if (!S_ISDIR(entry.type) || stays_in_place(entry.name)) continue;
    check(faccessat(directory.descriptor(), entry.name.c_str(), W_OK, AT_EACCESS),
          "{}/{} has to be writable, as adoption moves it", directory.name(), entry.name);
  }
}

void check_one_filesystem(const File& directory) {
  const std::string prefix = prefix_of(directory);
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    endmntent);
  if (!table) fail(ENOENT, "cannot read /proc/self/mounts");
  while (const mntent* mount = getmntent(table.get())) {
    if (!std::string_view(mount->mnt_dir).starts_with(prefix)) continue;
    fail(EXDEV, "{} is a mount point, and adoption works by renaming; unmount it first",
         mount->mnt_dir);
  }
}

// From a few subdirectories at each level, as a node's are all about as full.
double estimate_files(const File& directory) {
  double files = 0;
  std::vector<std::string> below;
  for (DirectoryEntry& entry : directory.list()) {
    if (S_ISDIR(entry.type) && !stays_in_place(entry.name)) below.push_back(std::move(entry.name));
    if (S_ISREG(entry.type)) ++files;
  }
  const size_t sampled = below.size() > kSampledSubdirectories ? 2 : below.size();
  for (size_t i = 0; i < sampled; ++i) {
    files += estimate_files(directory.open_below(below[i], kListable)) * below.size() / sampled;
  }
  return files;
}

void check_index_fits(const File& directory, const AdoptOptions& adoption) {
  const InitOptions& options = adoption.init;
  stdfs::path place =
      stdfs::weakly_canonical(stdfs::absolute(options.index_directory.value_or(directory.name())));
  if (options.index_directory && (place / "").string().starts_with(prefix_of(directory))) {
    fail(EINVAL, "the index's directory must be outside {}", directory.name());
  }
  while (!stdfs::exists(place)) place = place.parent_path();
  const uint64_t room = stdfs::space(place).available;
  const auto needed = [](uint64_t pieces) {
    return kLeastIndexBytes + pieces * kIndexBytesPerPiece;
  };

  // The disk's count of inodes, where it has one, usually settles it without reading anything.
  struct statvfs disk{};
  check(fstatvfs(directory.descriptor(), &disk), "cannot examine the disk of {}", directory.name());
  if (disk.f_files > 0 && needed(disk.f_files - disk.f_ffree) <= room) return;
  double pieces = 0;
  for (const char* name :
       adoption.namespace_name ? std::vector{"."} : std::vector{"blobs", "trash"}) {
    if (const File area = directory.find_below(name, kListable)) pieces += estimate_files(area);
  }
  if (const uint64_t bytes = needed(static_cast<uint64_t>(pieces)); bytes > room) {
    fail(ENOSPC,
         "the index of about {:.0f} pieces needs {}, and {} has {} free; make room, or put it "
         "on another disk with --index",
         pieces, format_size(bytes), place.string(), format_size(room));
  }
}

void check_processes(const File& directory) {
  const std::string prefix = prefix_of(directory);
  // Processes come and go, and other users' cannot be seen.
  std::error_code unseen;
  for (const auto& process : stdfs::directory_iterator("/proc")) {
    const std::string id = process.path().filename();
    if (std::isdigit(id.front()) == 0 || id == std::to_string(getpid())) continue;
    std::vector<stdfs::path> links{process.path() / "cwd"};
    for (stdfs::directory_iterator at(process.path() / "fd", unseen), end; at != end;
         at.increment(unseen)) {
      links.push_back(at->path());
    }
    for (const stdfs::path& link : links) {
      const std::string target = stdfs::read_symlink(link, unseen);
      if (!target.starts_with(prefix)) continue;
      std::string name;
      std::getline(std::ifstream(process.path() / "comm"), name);
      fail(EBUSY, "{} is in use: process {} ({}) has {} open; stop it first", directory.name(), id,
           name, target);
    }
  }
}

// The kernel refuses a write lease on a file that anyone has open, in whatever container.
void check_leases(const File& top, const File& directory, int depth) {
  for (const DirectoryEntry& entry : directory.list()) {
    if (S_ISDIR(entry.type) && depth > 0 && (depth > 1 || entry.name == "meta")) {
      check_leases(top, directory.open_below(entry.name, kListable), depth - 1);
    }
    if (!S_ISREG(entry.type)) continue;
    const File file(
        openat(directory.descriptor(), entry.name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC),
        entry.name);
    // An open during the lease sends a signal, and the usual one would end this process.
    if (!file || fcntl(file.descriptor(), F_SETSIG, SIGURG) < 0) continue;
    if (fcntl(file.descriptor(), F_SETLEASE, F_WRLCK) < 0 && errno == EAGAIN) {
      fail(EBUSY, "{} is in use: a process has {}/{} open; stop it first", top.name(),
           directory.name(), entry.name);
    }
  }
}

}  // namespace

void check_unused(const File& directory) {
  check_processes(directory);
  // A running node has its databases open, and hashstore/SATELLITE/s0/meta/lock.
  check_leases(directory, directory, 0);
  if (const auto status = examine(directory, "hashstore"); status && S_ISDIR(status->st_mode)) {
    check_leases(directory, directory.open_below("hashstore", kListable), 3);
  }
}

void check_adoptable(const File& directory, const AdoptOptions& options) {
  if (examine(directory, kDiscardedDirectory)) {
    fail(EBUSY, "`piecefs eject` has not finished with {}; run it again", directory.name());
  }
  if (options.namespace_name && examine(directory, kSetAsideDirectory)) {
    fail(EEXIST, "{}/{} is from an eject, and would become pieces; move it away", directory.name(),
         kSetAsideDirectory);
  }
  if (!options.namespace_name) check_node_shape(directory);
  check_one_filesystem(directory);
  check_movable(directory);
  check_unused(directory);
  check_index_fits(directory, options);
  check_adoptable_entries(directory, options);
}

}  // namespace piecefs
