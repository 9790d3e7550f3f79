#include "fs/tree/ordinary.h"

#include <unistd.h>

#include <climits>
#include <cstdio>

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
    if (offset + bytes.size() > file_.size()) store_.space.admit_ordinary(bytes.size());
    file_.write_at(offset, bytes);
  }
  void resize(uint64_t size) override { file_.truncate(size); }
  void allocate(int mode, uint64_t offset, uint64_t length) override {
    if ((mode & FALLOC_FL_PUNCH_HOLE) == 0) store_.space.admit_ordinary(length);
    check(fallocate(file_.descriptor(), mode, offset, length), "cannot allocate {}", file_.name());
  }
  void sync() override { file_.sync(); }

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

}  // namespace

OrdinaryPtr OrdinaryNode::root(OrdinaryFiles& files) {
  auto node = std::make_shared<OrdinaryNode>(files, files.store.layout.files.stat());
  node->pin_ = duplicate(files.store.layout.files);
  return node;
}

OrdinaryNode::OrdinaryNode(OrdinaryFiles& files, const struct stat& status)
    : files_(files), inode_(status.st_ino), type_(status.st_mode & S_IFMT) {}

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
  return pin_ ? duplicate(pin_) : parent_->reach_locked().open_below(name_, O_PATH);
}

struct stat OrdinaryNode::stat() {
  struct stat status = reach().stat();
  status.st_ino = inode_number(InodeKind::kOrdinary, inode_);
  return status;
}

void OrdinaryNode::change(const AttributeChange& change) {
  const File file = reach();
  if (change.uid || change.gid) {
    check(fchownat(file.descriptor(), "", change.uid.value_or(-1), change.gid.value_or(-1),
                   AT_EMPTY_PATH),
          "cannot change the owner of {}", file.name());
  }
  if (change.mode && !S_ISLNK(type_)) {
    check(chmod(file.proc_path().c_str(), *change.mode & ALLPERMS), "cannot change the mode of {}",
          file.name());
  }
  if (change.atime || change.mtime) {
    const std::array times{time_or_omit(change.atime), time_or_omit(change.mtime)};
    check(utimensat(file.descriptor(), "", times.data(), AT_EMPTY_PATH),
          "cannot change the times of {}", file.name());
  }
}

HandlePtr OrdinaryNode::open(int flags) {
  return std::make_unique<OrdinaryHandle>(files_.store,
                                          File::open(reach().proc_path(), flags & kPassedFlags));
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
  const std::lock_guard nodes_lock(files_.nodes_mutex);
  std::weak_ptr<OrdinaryNode>& known = files_.nodes[status.st_ino];
  if (auto node = known.lock()) return node;
  auto node = std::make_shared<OrdinaryNode>(files_, status);
  node->parent_ = self();
  node->name_ = name;
  known = node;
  return node;
}

OrdinaryPtr OrdinaryNode::known_child(const File& directory, const std::string& name) const {
  struct stat status {};
  if (fstatat(directory.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0) return {};
  const std::lock_guard lock(files_.nodes_mutex);
  const auto found = files_.nodes.find(status.st_ino);
  return found != files_.nodes.end() ? found->second.lock() : nullptr;
}

std::vector<DirectoryEntry> OrdinaryNode::entries() {
  std::vector<DirectoryEntry> found = reach().list();
  for (DirectoryEntry& entry : found) entry.inode = inode_number(InodeKind::kOrdinary, entry.inode);
  return found;
}

void OrdinaryNode::give_to_caller(const File& directory, const std::string& name,
                                  const NewEntry& entry) const {
  if (geteuid() != 0) return;
  const bool inherits_group = (directory.stat().st_mode & S_ISGID) != 0;
  check(fchownat(directory.descriptor(), name.c_str(), entry.uid, inherits_group ? -1 : entry.gid,
                 AT_SYMLINK_NOFOLLOW),
        "cannot change the owner of {}", name);
}

Created OrdinaryNode::create(const std::string& name, const NewEntry& entry, int flags) {
  const File directory = reach();
  File file =
      directory.open_below(name, (flags & kPassedFlags) | O_CREAT | O_EXCL, entry.mode & ALLPERMS);
  give_to_caller(directory, name, entry);
  return {child(name), std::make_unique<OrdinaryHandle>(files_.store, std::move(file))};
}

NodePtr OrdinaryNode::make(const std::string& name, const NewEntry& entry) {
  if (S_ISCHR(entry.mode) || S_ISBLK(entry.mode)) fail(EPERM, "a store holds no devices");
  const File directory = reach();
  const int at = directory.descriptor();
  check(S_ISDIR(entry.mode)   ? mkdirat(at, name.c_str(), entry.mode & ALLPERMS)
        : S_ISLNK(entry.mode) ? symlinkat(entry.link_target.c_str(), at, name.c_str())
                              : mknodat(at, name.c_str(), entry.mode, 0),
        "cannot make {}", name);
  give_to_caller(directory, name, entry);
  return child(name);
}

NodePtr OrdinaryNode::link(const std::string& name, Node& file) {
  auto* ordinary = dynamic_cast<OrdinaryNode*>(&file);
  if (ordinary == nullptr) fail(EXDEV, "only ordinary files have hard links");
  check(linkat(AT_FDCWD, ordinary->reach().proc_path().c_str(), reach().descriptor(), name.c_str(),
               AT_SYMLINK_FOLLOW),
        "cannot link {}", name);
  return child(name);
}

void OrdinaryNode::give_up(const std::string& name,
                           const std::function<void(const File&)>& take_away) {
  OrdinaryPtr leaving;  // dropped last: closing a deleted file may take long
  const std::lock_guard lock(files_.names_mutex);
  const File directory = reach_locked();
  leaving = known_child(directory, name);
  // A file with several links may be known by another, which still leads to it.
  const bool loses_name = leaving && leaving->parent_.get() == this && leaving->name_ == name;
  File pin = loses_name ? leaving->reach_locked() : File();
  take_away(directory);
  if (loses_name) leaving->pin_ = std::move(pin);
}

void OrdinaryNode::unlink(const std::string& name, int flags) {
  give_up(name, [&](const File& directory) {
    check(unlinkat(directory.descriptor(), name.c_str(), flags), "cannot remove {}", name);
  });
}

void OrdinaryNode::rename(const std::string& name, OrdinaryNode& directory,
                          const std::string& new_name, unsigned flags) {
  OrdinaryPtr exchanged;
  directory.give_up(new_name, [&](const File& target) {
    const File source = reach_locked();
    const OrdinaryPtr moved = known_child(source, name);
    if ((flags & RENAME_EXCHANGE) != 0) exchanged = known_child(target, new_name);
    check(
        renameat2(source.descriptor(), name.c_str(), target.descriptor(), new_name.c_str(), flags),
        "cannot rename {}", name);
    if (moved) moved->rename_to(directory.self(), new_name);
  });
  if (!exchanged) return;
  const std::lock_guard lock(files_.names_mutex);
  exchanged->rename_to(self(), name);
}

void OrdinaryNode::rename_to(OrdinaryPtr parent, const std::string& name) {
  parent_ = std::move(parent);
  name_ = name;
  pin_ = {};
}

void OrdinaryNode::sync_directory() {
  reach().open_below(".", O_RDONLY | O_DIRECTORY).sync();
  files_.store.index.sync();
}

}  // namespace piecefs
