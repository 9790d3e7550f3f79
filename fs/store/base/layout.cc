#include "fs/store/base/layout.h"

#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "fs/store/base/disk.h"
#include "fs/store/base/guards.h"
#include "fs/store/base/index_pairing.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr int kDirectory = O_RDONLY | O_DIRECTORY;

File open_empty_directory(const std::string& path, std::string_view advice) {
  std::error_code ignored;  // opening it gives the better message
  std::filesystem::create_directories(path, ignored);
  File directory = File::open(path, kDirectory);
  for (const DirectoryEntry& entry : directory.list()) {
    if (entry.name == kStoreDirectory) fail(EEXIST, "{} is a store already", path);
    if (is_guard(directory, entry.name)) continue;
    if (entry.name != "lost+found" && entry.name != kUnfinishedDirectory) {
      fail(ENOTEMPTY, "{} is not empty; {}", path, advice);
    }
  }
  return directory;
}

void lock_directory(const File& directory, const std::string& path) {
  const int result = flock(directory.descriptor(), LOCK_EX | LOCK_NB);
  if (result < 0 && errno == EWOULDBLOCK) {
    fail(EBUSY, "{} is in use by another piecefs process; unmount it first", path);
  }
  check(result, "cannot lock {}", path);
}

// Whoever can change a store's insides decides what its reader opens and maps, so root must not
// open a user's store. And what root wrote there would lock that user out.
void require_own(const File& directory, std::string_view remedy) {
  const struct stat status = directory.stat();
  if (status.st_uid != geteuid()) {
    fail(EACCES, "{} belongs to user {}, and only that user may open it; {}", directory.name(),
         status.st_uid, remedy);
  }
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fail(EACCES, "other users can change {0}; run `chmod go-w {0}`", directory.name());
  }
}

File open_for_reading(const File& directory) {
  return {check(openat(directory.descriptor(), ".", kDirectory | O_CLOEXEC), "cannot open {}",
                directory.name()),
          directory.name()};
}

std::string format_text(int version, uint64_t store_id, bool packs_allowed) {
  return fmt::format("piecefs {}\nid {:016x}\npacks {}\n", version, store_id,
                     packs_allowed ? "yes" : "no");
}

File open_index(const File& root) {
  const std::string name = root.name() + "/index";
  std::error_code not_a_link;
  const auto target = std::filesystem::read_symlink(root.proc_path() + "/index", not_a_link);
  File index(check(openat(root.descriptor(), "index", O_PATH | O_DIRECTORY | O_CLOEXEC),
                   "cannot open {} (if it is lost, run `piecefs rebuild`)", name),
             name);
  // The target had no links in it when the store was made, and a user may own a step of it.
  if (const auto real = std::filesystem::read_symlink(index.proc_path());
      geteuid() == 0 && !not_a_link && real != target) {
    fail(EACCES, "{} leads to {} by way of another link; if that is right, link to it directly",
         name, real.string());
  }
  require_own(index, "the index needs a directory of the user who made the store");
  return open_for_reading(index);
}

}  // namespace

void Layout::create(const std::string& path, const InitOptions& options,
                    const std::function<void(const Layout&)>& fill) {
  open_empty_directory(path,
                       "use a new or empty directory, or take its pieces over with "
                       "`piecefs init --adopt`, and --namespace NAME unless they are in blobs/");
  create_beside(path, options, "", fill);
}

void Layout::discard(const std::string& directory) {
  const std::string index_path = directory + "/index";
  if (std::filesystem::is_symlink(index_path) && std::filesystem::exists(index_path)) {
    const File root = File::open(directory, kDirectory | O_NOFOLLOW);
    require_own(root, "run this command as that user");
    const File outside = open_index(root);
    lock_directory(outside, index_path);
    for (const char* name :
         {"data.mdb", "lock.mdb", "journal-0", "journal-1", "ballast", kSampleFile, kPairingFile}) {
      outside.remove(name);
    }
  }
  std::filesystem::remove_all(directory);
}

void Layout::create_beside(const std::string& path, const InitOptions& options,
                           const std::string& task,
                           const std::function<void(const Layout&)>& fill) {
  const File store = File::open(path, kDirectory);
  lock_directory(store, path);
  // An interrupted try may have filled the index's directory, which is only ours if asked for
  // again.
  const std::string unfinished = fmt::format("{}/{}", path, kUnfinishedDirectory);
  std::error_code missing;
  if (std::filesystem::equivalent(unfinished + "/index", options.index_directory.value_or(""),
                                  missing)) {
    discard(unfinished);
  }
  std::filesystem::remove_all(unfinished);
  const File root = store.make_directories(kUnfinishedDirectory);
  for (const char* name : {"packs", "loose", "notes", "queue", "control"}) {
    root.make_directories(name);
  }
  // The mount's top directories look like the one that the user made.
  const struct stat like = store.stat();
  for (const char* name : {"files", "files/blobs", "files/.trash"}) {
    const File made = root.make_directories(name);
    check(fchmod(made.descriptor(), like.st_mode & ALLPERMS), "cannot set up {}", made.name());
    if (geteuid() != 0) continue;
    check(fchown(made.descriptor(), like.st_uid, like.st_gid), "cannot set up {}", made.name());
  }
  if (options.index_directory) {
    const File index =
        open_empty_directory(*options.index_directory, "the index needs a directory of its own");
    if (index.stat().st_uid == geteuid()) fchmod(index.descriptor(), S_IRWXU);
    const auto target = std::filesystem::canonical(*options.index_directory);
    check(symlinkat(target.c_str(), root.descriptor(), "index"), "cannot link to the index");
  } else {
    root.make_directories("index");
  }
  replace_file(root, "format", format_text(kFormatVersion, random_number(), options.packs));
  fill(Layout(path, kUnfinishedDirectory, ""));
  if (!task.empty()) replace_file(root, "task", task);
  root.sync();
  check(renameat(store.descriptor(), kUnfinishedDirectory, store.descriptor(), kStoreDirectory),
        "cannot finish {}", path);
  store.sync();
}

Layout::Layout(const std::string& path, const std::string& directory_name,
               const std::string& task) {
  const File store = File::open(path, kDirectory);
  owner = store.stat().st_uid;
  group = store.stat().st_gid;
  const File found = store.find_below(directory_name, O_PATH | O_DIRECTORY);
  if (!found) fail(EINVAL, "{} is not a piecefs store; `piecefs init` makes one", path);
  require_own(found, "run this command as that user, or hand the store over with `chown -R`");
  root = open_for_reading(found);
  lock_directory(root, path);
  read_format(path);
  const File marker = root.find_below("task", O_RDONLY);
  if (const std::string begun = marker ? marker.read_all(kKiB) : task; begun != task) {
    fail(EBUSY, "`piecefs {}` has not finished with {}; run it again", begun, path);
  }
  packs = root.open_below("packs", kDirectory);
  loose = root.open_below("loose", kDirectory);
  notes = root.open_below("notes", kDirectory);
  files = root.open_below("files", kDirectory);
  queue = root.open_below("queue", kDirectory);
  control = root.open_below("control", kDirectory);
  index = open_index(root);
  lock_directory(index, index.name());
}

void Layout::begin_task(const std::string& task) const { replace_file(root, "task", task); }

void Layout::end_task() const {
  root.remove("task");
  root.sync();
}

void Layout::read_format(const std::string& path) {
  std::istringstream text(root.open_below("format", O_RDONLY).read_all(4 * kKiB));
  std::string product, id_label, packs_label, packs_value;
  text >> product >> version;
  if (version > kFormatVersion) {
    fail(EINVAL, "{} has format version {} and this piecefs reads up to {}; upgrade piecefs", path,
         version, kFormatVersion);
  }
  text >> id_label >> std::hex >> store_id >> packs_label >> packs_value;
  packs_allowed = packs_value == "yes";
  if (!text || product != "piecefs" || version < 1 || id_label != "id" || packs_label != "packs" ||
      (!packs_allowed && packs_value != "no")) {
    fail(EIO,
         "{}/format is damaged. Give it its three lines again, with what is left of the id: "
         "`piecefs {}`, `id` and 16 hex digits, `packs yes`. Then run `piecefs rebuild`",
         root.name(), kFormatVersion);
  }
}

void Layout::save_format() const {
  replace_file(root, "format", format_text(version, store_id, packs_allowed));
}

void Layout::discard_next_index() const {
  std::filesystem::remove_all(std::filesystem::path(index.proc_path()) / kNextIndexDirectory);
  index.sync();
}

void Layout::mark_as_current_format() {
  // One digit changes in place, which is atomic and needs no room.
  static_assert(kFormatVersion < 10);
  const File format = root.open_below("format", O_WRONLY);
  format.write_at(0, fmt::format("piecefs {}", kFormatVersion));
  format.sync();
  version = kFormatVersion;
}

}  // namespace piecefs
