#include "fs/tree/nodes/ordinary.h"

#include <unistd.h>

#include <climits>
#include <cstdio>
#include <utility>

namespace piecefs {
namespace {

// The kernel has dealt with the other flags, and gives every write its offset.
constexpr int kPassedFlags = O_ACCMODE | O_TRUNC;

class OrdinaryHandle final : public Handle {
 public:
  OrdinaryHandle(Store& store, File file) : store_(store), file_(std::move(file)) {}

  size_t read(uint64_t offset, std::span<char> buffer) override {
    return file_.read_at(offset, buffer);
  }
  void write(uint64_t offset, std::string_view bytes) override {
    if (offset + bytes.size() > file_.size()) store_.check_room(Use::kOrdinaryBytes, bytes.size());
    file_.write_at(offset, bytes);
  }
  void resize(uint64_t size) override { file_.truncate(size); }
  void allocate(int mode, uint64_t offset, uint64_t length) override {
    if ((mode & FALLOC_FL_PUNCH_HOLE) == 0) store_.check_room(Use::kOrdinaryBytes, length);
    check(fallocate(file_.descriptor(), mode, offset, length), "cannot allocate {}", file_.name());
  }
  void sync() override { file_.sync(); }
  void sync_data() override { file_.sync_data(); }

 private:
  Store& store_;
  const File file_;
};

timespec time_or_omit(const std::optional<Time>& time) {
  return time ? to_timespec(*time) : timespec{.tv_nsec = UTIME_OMIT};
}

File duplicate(const File& file) {
  return {check(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0), "cannot open {}", file.name()),
          file.name()};
}

void set_mode(const File& file, mode_t mode) {
  check(chmod(file.proc_path().c_str(), mode & ALLPERMS), "cannot change the mode of {}",
        file.name());
}

void set_owner(const File& file, uid_t uid, gid_t gid) {
  check(fchownat(file.descriptor(), "", uid, gid, AT_EMPTY_PATH), "cannot change the owner of {}",
        file.name());
}

// The set-id bits wait for give_to_caller, so that no file is ever set-id to the daemon's user.
mode_t mode_at_birth(const NewEntry& entry) { return entry.mode & (ACCESSPERMS | S_ISVTX); }

void give_to_caller(const File& directory, const File& file, const NewEntry& entry) {
  if (geteuid() == 0) {
    set_owner(file, entry.uid, (directory.stat().st_mode & S_ISGID) != 0 ? -1 : entry.gid);
  }
  if ((entry.mode & (S_ISUID | S_ISGID)) != 0) set_mode(file, entry.mode);
}

// The kernel has allowed the client this open, but the mode may forbid it to a daemon that is not
// root: a program that may be run but not read, or a read-only file that is open for writing.
File open_despite_mode(const File& file, int flags) {
  try {
    return File::open(file.proc_path(), flags);
  } catch (const Error& error) {
    if (error.code() != EACCES) throw;
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const mode_t mode = file.stat().st_mode;
  set_mode(file, mode | S_IRUSR | S_IWUSR);
  File opened(::open(file.proc_path().c_str(), flags | O_CLOEXEC), file.name());
  set_mode(file, mode);
  check(opened.descriptor(), "cannot open {}", file.name());
  return opened;
}

}  // namespace

// Pins the file at a name, if there is one, so that the name can move or go with no lock held.
class OrdinaryNode::Moving {
 public:
  Moving(OrdinaryNode& directory, const std::string& file_name)
      : name{directory.self(), file_name}, node_(directory.child(file_name)) {
    if (!node_) return;
    File pin = node_->reach();
    OrdinaryFiles& files = node_->files_;
    std::unique_lock lock(files.names_mutex);
    std::swap(node_->pin_, pin);
    ++node_->moves_;
    lock.unlock();
    // After the pin, which keeps it from getting a new bookmark.
    if (files.move_watcher) files.move_watcher(node_, node_->inode_);
  }
  Moving(const Moving&) = delete;
  ~Moving() {
    if (!node_) return;
    File pin;
    const std::lock_guard lock(node_->files_.names_mutex);
    if (--node_->moves_ == 0 && !node_->names_.empty()) std::swap(node_->pin_, pin);
  }

  void ended_at(const std::optional<Name>& new_name) const {
    if (!node_) return;
    const std::lock_guard lock(node_->files_.names_mutex);
    node_->names_.erase(name);
    if (new_name) node_->names_.insert(*new_name);
    const std::lock_guard nodes_lock(node_->files_.nodes_mutex);
    if (node_->names_.empty()) node_->files_.bookmarked.erase(node_->inode_);
  }
  bool same_file_as(const Moving& other) const { return node_ == other.node_; }

  const Name name;

 private:
  const OrdinaryPtr node_;
};

OrdinaryPtr OrdinaryFiles::bookmarked_directory(uint64_t inode) {
  const std::lock_guard lock(nodes_mutex);
  const auto found = bookmarked.find(inode);
  return found != bookmarked.end() ? found->second : nullptr;
}

OrdinaryPtr OrdinaryNode::root(OrdinaryFiles& files) {
  auto node = std::make_shared<OrdinaryNode>(files, files.store.places().files.stat());
  node->pin_ = duplicate(files.store.places().files);
  return node;
}

OrdinaryNode::OrdinaryNode(OrdinaryFiles& files, const struct stat& status)
    : files_(files),
      inode_(files.number(status.st_dev, status.st_ino)),
      type_(status.st_mode & S_IFMT) {}

OrdinaryNode::~OrdinaryNode() {
  const std::lock_guard lock(files_.nodes_mutex);
  const auto found = files_.nodes.find(inode_);
  if (found != files_.nodes.end() && found->second.expired()) files_.nodes.erase(found);
}

File OrdinaryNode::reach() {
  const std::shared_lock lock(files_.names_mutex);
  return reach_locked();
}

File OrdinaryNode::reach_locked() const {
  if (pin_) return duplicate(pin_);
  std::unique_lock lock(files_.nodes_mutex);
  const auto& [parent, name] = *names_.begin();  // stays, as only an exclusive lock removes one
  lock.unlock();
  return parent->reach_locked().open_below(name, O_PATH);
}

struct stat OrdinaryNode::stat() {
  struct stat status = reach().stat();
  status.st_ino = inode_;
  return status;
}

void OrdinaryNode::change(const AttributeChange& change) {
  const File file = reach();
  if (change.uid || change.gid) set_owner(file, change.uid.value_or(-1), change.gid.value_or(-1));
  if (change.mode && !S_ISLNK(type_)) set_mode(file, *change.mode);
  if (change.atime || change.mtime) {
    const std::array times{time_or_omit(change.atime), time_or_omit(change.mtime)};
    check(utimensat(file.descriptor(), "", times.data(), AT_EMPTY_PATH),
          "cannot change the times of {}", file.name());
  }
}

HandlePtr OrdinaryNode::open(int flags) {
  return std::make_unique<OrdinaryHandle>(files_.store,
                                          open_despite_mode(reach(), flags & kPassedFlags));
}

std::string OrdinaryNode::read_link() {
  const File link = reach();
  std::string target(PATH_MAX, '\0');
  target.resize(check(readlinkat(link.descriptor(), "", target.data(), target.size()),
                      "cannot read {}", link.name()));
  return target;
}

OrdinaryPtr OrdinaryNode::child(const std::string& name) {
  const std::shared_lock names_lock(files_.names_mutex);
  const File file = reach_locked().find_below(name, O_PATH);
  if (!file) return nullptr;
  const struct stat status = file.stat();
  OrdinaryPtr node;  // outlives the lock, which its destructor takes
  const std::lock_guard nodes_lock(files_.nodes_mutex);
  std::weak_ptr<OrdinaryNode>& known = files_.nodes[files_.number(status.st_dev, status.st_ino)];
  node = known.lock();
  if (!node) known = node = std::make_shared<OrdinaryNode>(files_, status);
  node->names_.emplace(self(), name);
  return node;
}

std::optional<OrdinaryNode::Place> OrdinaryNode::bookmark_place() {
  const std::shared_lock names_lock(files_.names_mutex);
  if (is_directory() || pin_) return std::nullopt;
  const std::lock_guard nodes_lock(files_.nodes_mutex);
  const auto& [directory, name] = *names_.begin();
  files_.bookmarked.try_emplace(directory->inode_, directory);
  return Place{directory->inode_, name};
}

std::vector<DirectoryEntry> OrdinaryNode::entries() {
  const File directory = reach();
  const dev_t device = directory.stat().st_dev;
  std::vector<DirectoryEntry> found = directory.list();
  for (DirectoryEntry& entry : found) entry.inode = files_.number(device, entry.inode);
  return found;
}

Created OrdinaryNode::create(const std::string& name, const NewEntry& entry, int flags) {
  const File directory = reach();
  File file =
      directory.open_below(name, (flags & kPassedFlags) | O_CREAT | O_EXCL, mode_at_birth(entry));
  give_to_caller(directory, file, entry);
  return {child(name), std::make_unique<OrdinaryHandle>(files_.store, std::move(file))};
}

NodePtr OrdinaryNode::make(const std::string& name, const NewEntry& entry) {
  if (S_ISCHR(entry.mode) || S_ISBLK(entry.mode)) fail(EPERM, "a store holds no devices");
  const File directory = reach();
  const int at = directory.descriptor();
  const mode_t mode = mode_at_birth(entry);
  check(S_ISDIR(entry.mode)   ? mkdirat(at, name.c_str(), mode)
        : S_ISLNK(entry.mode) ? symlinkat(entry.link_target.c_str(), at, name.c_str())
                              : mknodat(at, name.c_str(), (entry.mode & S_IFMT) | mode, 0),
        "cannot make {}", name);
  give_to_caller(directory, directory.open_below(name, O_PATH), entry);
  return child(name);
}

NodePtr OrdinaryNode::link(const std::string& name, Node& file) {
  auto* ordinary = dynamic_cast<OrdinaryNode*>(&file);
  if (ordinary == nullptr) fail(EXDEV, "only ordinary files have hard links");
  check(ordinary->reach().link_into(reach(), name), "cannot link {}", name);
  return child(name);
}

void OrdinaryNode::give_up(const std::string& name,
                           const std::function<void(const File&)>& take_away) {
  const Moving leaving(*this, name);
  take_away(reach());
  leaving.ended_at(std::nullopt);
}

void OrdinaryNode::unlink(const std::string& name, int flags) {
  give_up(name, [&](const File& directory) {
    check(unlinkat(directory.descriptor(), name.c_str(), flags), "cannot remove {}", name);
  });
}

void OrdinaryNode::rename(const std::string& name, OrdinaryNode& directory,
                          const std::string& new_name, unsigned flags) {
  const Moving source(*this, name);
  const Moving target(directory, new_name);
  check(renameat2(reach().descriptor(), name.c_str(), directory.reach().descriptor(),
                  new_name.c_str(), flags),
        "cannot rename {}", name);
  if (source.same_file_as(target)) return;  // two links to one file both stay
  source.ended_at(target.name);
  target.ended_at((flags & RENAME_EXCHANGE) != 0 ? std::optional(source.name) : std::nullopt);
}

void OrdinaryNode::sync_directory() {
  reach().open_below(".", O_RDONLY | O_DIRECTORY).sync();
  files_.store.sync();
}

}  // namespace piecefs
