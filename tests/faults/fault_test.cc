#include "tests/faults/fault_test.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "gc/filter/filter_file.h"
#include "util/file.h"

namespace piecefs {

void shut_down(const Path& directory) {
  // ext4 and XFS share the call and its flag.
  constexpr auto kShutdown = _IOR('X', 125, uint32_t);
  uint32_t without_log_flush = 2;
  const File root = File::open(directory, O_RDONLY | O_DIRECTORY);
  if (root.stat().st_dev == File::open(directory / "..", O_PATH).stat().st_dev) {
    fail(EINVAL, "{} is not an image of this test", root.name());
  }
  check(ioctl(root.descriptor(), kShutdown, &without_log_flush), "cannot stop {}", root.name());
}

void write_synced(const Path& path, std::string_view content) {
  File file = File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  file.write_at(0, content);
  file.sync();
  file.close();
}

void append_to(const Path& path, std::string_view content) {
  File file = File::open(path, O_WRONLY);
  file.write_at(file.size(), content);
  file.close();
}

void close_a_copy(const File& file) {
  File(check(dup(file.descriptor()), "cannot copy a descriptor"), file.name()).close();
}

std::string filter_keeping(const std::string& name_space, const Names& names, Time date) {
  BloomFilter filter({.hash_count = 8, .table_bytes = 16 * kKiB});  // so large that it is exact
  for (const std::string& name : names) filter.add(std::vector<PieceId>{piece_id(name)});
  return encode_filter_file({filter, date, name_space, Duration()});
}

void FaultTest::make_store(const Disks& disks, const std::function<void()>& fill) {
  if (disks.mkfs != nullptr) images_ = {"store"};
  if (disks.separate_index) images_.emplace_back("index");
  for (const std::string& image : images_) mount_image(image, disks.size, disks.mkfs);
  fill();
  output_of(fmt::format("piecefs init store {} {} {}", disks.adopted ? "--adopt" : "",
                        disks.packs ? "" : "--no-packs",
                        disks.separate_index ? "--index index" : ""));
}

void FaultTest::remove_store() {
  daemon_to_cut_ = 0;
  for (const std::string& image : images_) output_of(fmt::format("umount {0}; rm {0}.img", image));
  std::filesystem::remove_all(store_);
}

void FaultTest::mount_until_the_cut() {
  mount("", R"(sh -c 'echo $$ >daemon.pid; exec "$@"' sh)");
  daemon_to_cut_ = std::stoi(read_file(scratch_ / "daemon.pid"));
}

void FaultTest::cut_power() {
  if (daemon_to_cut_ != 0) kill(std::exchange(daemon_to_cut_, 0), SIGKILL);
  for (const std::string& image : images_) shut_down(scratch_ / image);
}

void FaultTest::restore_power() const {
  for (const std::string& image : images_) {
    // Another mount namespace may have a copy of the mount, which would keep the dead filesystem
    // alive. Removing the directory ends that.
    output_of(fmt::format(R"sh(umount {0}; rmdir {0}; mkdir {0}
                               while [[ $(losetup --associated {0}.img) ]]; do sleep 0.01; done
                               mount -o loop {0}.img {0})sh",
                          image));
  }
}

void FaultTest::power_cycle() {
  cut_power();
  kill_daemon();
  restore_power();
  mount();
}

void FaultTest::write_back_the_journal() const {
  for (const char* name : {"journal-0", "journal-1"}) {
    File::open(inside_ / "index" / name, O_RDONLY).sync_data();
  }
}

void FaultTest::commit_filesystem_log() const { write_synced(store_ / "bystander", "?"); }

void FaultTest::flip_bit(const std::string& file, uint64_t offset) const {
  const File damaged = File::open(inside_ / file, O_RDWR);
  char byte = 0;
  ASSERT_EQ(damaged.read_at(offset, {&byte, 1}), 1);
  byte ^= 1;
  damaged.write_at(offset, {&byte, 1});
}

uint64_t FaultTest::stored_bytes() const {
  uint64_t bytes = 0;
  for (const char* kind : {"packs", "loose"}) {
    for (const std::string& name : files_below(inside_ / kind)) {
      const File file = File::open(inside_ / kind / name, O_RDONLY);
      for (off_t at = 0; (at = lseek(file.descriptor(), at, SEEK_DATA)) >= 0;) {
        const off_t end = lseek(file.descriptor(), at, SEEK_HOLE);
        bytes += end - at;
        at = end;
      }
    }
  }
  return bytes;
}

}  // namespace piecefs
