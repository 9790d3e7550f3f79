#include "tests/power/simulated_disk.h"

#include <fnmatch.h>

#include <array>
#include <set>

#include "util/clock.h"
#include "util/text.h"

namespace piecefs {
namespace {

namespace stdfs = std::filesystem;

constexpr uint64_t kDiskBlockBytes = 4 * kKiB;

uint64_t start_of_block(uint64_t offset) { return offset - offset % kDiskBlockBytes; }

std::string read_block(const File& file, uint64_t offset) {
  std::string block(kDiskBlockBytes, '\0');
  file.read_at(offset, block);
  return block;
}

struct stat status_of(int descriptor) {
  struct stat status{};
  check(fstat(descriptor, &status), "cannot examine descriptor {}", descriptor);
  return status;
}

}  // namespace

SimulatedDisk::SimulatedDisk(Path root, uint64_t seed, CutMoment moment, std::string ignored_syncs)
    : root_(std::move(root)),
      ignored_syncs_(std::move(ignored_syncs)),
      random_(seed),
      moment_(moment) {
  record_tree();
  for (auto& [number, inode] : inodes_) inode.durable = read_image(inode.cached);
}

void SimulatedDisk::before_write() { count_call(false); }

void SimulatedDisk::before_directory_operation() {
  record_tree();  // a file may have been created or resized since
  count_call(false);
}

void SimulatedDisk::after_directory_operation() { record_tree(); }

void SimulatedDisk::after_write(int descriptor, File::Range written) {
  if ((fcntl(descriptor, F_GETFL) & O_DSYNC) == 0 || ignores(descriptor)) return;
  record_tree();
  Inode& inode = inodes_.at(status_of(descriptor).st_ino);
  for (uint64_t at = start_of_block(written.start); at < written.end; at += kDiskBlockBytes) {
    inode.durable.blocks[at] = read_block(inode.cached, at);
  }
  inode.durable.size = std::max(inode.durable.size, written.end);
}

void SimulatedDisk::sync(int descriptor, Sync scope) {
  record_tree();
  count_call(true);
  if (ignores(descriptor)) return;
  const struct stat status = status_of(descriptor);
  for (auto& [number, inode] : inodes_) {
    if (scope == Sync::kFile && number != status.st_ino) continue;
    inode.durable = read_image(inode.cached);
  }
  const bool commits_all = scope == Sync::kFilesystem || S_ISDIR(status.st_mode);
  commit_trees_before(commits_all ? trees_.size() - 1 : last_tree_that_changed(status.st_ino));
}

void SimulatedDisk::count_call(bool is_sync) {
  if (moment_.counts_only_syncs && !is_sync) return;
  if (moment_.calls_before == 0) return cut();
  --moment_.calls_before;
}

bool SimulatedDisk::ignores(int descriptor) const {
  const Path path = stdfs::read_symlink(fmt::format("/proc/self/fd/{}", descriptor));
  return fnmatch(ignored_syncs_.c_str(), path.c_str(), 0) == 0;
}

void SimulatedDisk::record_tree() {
  Tree tree;
  for (const stdfs::directory_entry& found : stdfs::recursive_directory_iterator(root_)) {
    const std::string& path = found.path().native();
    struct stat status{};
    check(lstat(path.c_str(), &status), "cannot examine {}", path);
    Entry& entry = tree[path.substr(root_.native().size() + 1)];
    entry.type = status.st_mode & S_IFMT;
    if (S_ISLNK(entry.type)) entry.target = stdfs::read_symlink(path);
    if (!S_ISREG(entry.type)) continue;
    entry.inode = status.st_ino;
    entry.size = status.st_size;
    if (!inodes_.contains(entry.inode)) inodes_[entry.inode].cached = File::open(path, O_RDONLY);
  }
  if (trees_.empty() || tree != trees_.back()) trees_.push_back(std::move(tree));
}

size_t SimulatedDisk::last_tree_that_changed(ino_t inode) const {
  const auto sizes_in = [&](const Tree& tree) {
    std::map<std::string, uint64_t> sizes_by_name;
    for (const auto& [path, entry] : tree) {
      if (entry.inode == inode) sizes_by_name[path] = entry.size;
    }
    return sizes_by_name;
  };
  size_t index = trees_.size() - 1;
  while (index > 0 && sizes_in(trees_[index - 1]) == sizes_in(trees_[index])) --index;
  return index;
}

void SimulatedDisk::commit_trees_before(size_t index) {
  trees_.erase(trees_.begin(), trees_.begin() + index);
}

SimulatedDisk::Image SimulatedDisk::read_image(const File& file) {
  Image image{.size = file.size()};
  for (auto data = file.next_data(0); data; data = file.next_data(data->end)) {
    for (uint64_t at = start_of_block(data->start); at < data->end; at += kDiskBlockBytes) {
      image.blocks[at] = read_block(file, at);
    }
  }
  return image;
}

void SimulatedDisk::cut() {
  record_tree();
  remaining_tree_ = trees_[random_() % trees_.size()];
  for (const auto& [path, entry] : remaining_tree_) {
    if (!S_ISREG(entry.type) || remaining_files_.contains(entry.inode)) continue;
    const Inode& inode = inodes_.at(entry.inode);
    remaining_files_[entry.inode] = {draw_image(inode, entry.size), inode.cached.stat()};
  }
  is_cut_ = true;
}

SimulatedDisk::Image SimulatedDisk::draw_image(const Inode& inode, uint64_t latest_size) {
  // With even odds alone, a file of many blocks would never be left whole, or untouched.
  constexpr std::array kOdds{0.0, 0.5, 0.9, 1.0};
  std::bernoulli_distribution reached_disk(kOdds[random_() % kOdds.size()]);
  const Image cached = read_image(inode.cached);
  Image image = inode.durable;

  std::set<uint64_t> offsets;
  for (const auto& [offset, block] : image.blocks) offsets.insert(offset);
  for (const auto& [offset, block] : cached.blocks) offsets.insert(offset);
  for (const uint64_t offset : offsets) {
    if (!reached_disk(random_)) continue;
    image.blocks.erase(offset);
    if (cached.blocks.contains(offset)) image.blocks[offset] = cached.blocks.at(offset);
  }

  if (reached_disk(random_)) {
    image.size = latest_size;
  } else if (latest_size > image.size && reached_disk(random_)) {
    image.size = std::max(image.size, start_of_block(random_() % latest_size));
  }
  return image;
}

void SimulatedDisk::write_remains(const Path& copy) {
  if (!is_cut_) cut();
  const File top = File::open(copy.parent_path(), O_RDONLY).make_directories(copy.filename());
  for (const auto& [path, entry] : remaining_tree_) {
    if (S_ISDIR(entry.type)) top.make_directories(path);
    if (S_ISLNK(entry.type)) stdfs::create_symlink(entry.target, copy / path);
    if (S_ISREG(entry.type)) write_remaining_file(copy / path, remaining_files_.at(entry.inode));
  }
}

void SimulatedDisk::write_remaining_file(const Path& path, const RemainingFile& remaining) {
  const struct stat& status = remaining.status;
  const File file = File::open(path, O_WRONLY | O_CREAT, status.st_mode & ALLPERMS);
  for (const auto& [offset, block] : remaining.image.blocks) file.write_at(offset, block);
  file.truncate(remaining.image.size);
  // A recovery can tell that nobody has set a file's mtime, by its being the ctime.
  if (from_timespec(status.st_mtim) == from_timespec(status.st_ctim)) return;
  const std::array times{status.st_atim, status.st_mtim};
  check(futimens(file.descriptor(), times.data()), "cannot set the times of {}", file.name());
}

}  // namespace piecefs
