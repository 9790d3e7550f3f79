#include "tools/bench/rig.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "tools/bench/workload.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

Cost device_counters(const std::string& device) {
  std::ifstream file("/sys/block/" + split_path(device).second + "/stat");
  std::array<uint64_t, 7> fields{};
  for (uint64_t& field : fields) file >> field;
  return {.reads = fields[0], .writes = fields[4], .bytes_written = fields[6] * 512};
}

void clean_up(const std::function<void()>& action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
}

}  // namespace

std::string shell(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): our own text
  check(pipe == nullptr ? -1 : 0, "cannot run {}", command);
  std::string output = File(dup(fileno(pipe)), command).read_all();
  if (pclose(pipe) != 0) fail(EIO, "`{}` failed", command);
  if (output.ends_with('\n')) output.pop_back();
  return output;
}

double seconds_for(const std::function<void()>& action) {
  const Duration start = system_clock().uptime();
  action();
  return std::chrono::duration<double>(system_clock().uptime() - start).count();
}

std::string Cost::text() const {
  return fmt::format("{:.3f} s, {} reads, {} writes", seconds, reads, writes);
}

Disk::Disk(uint64_t bytes, uint64_t inodes) : work(shell("mktemp -d")), root(work + "/disk") {
  shell(
      fmt::format("cd {} && mkdir disk && fallocate -l {} image && mkfs.ext4 -q -m 0 -N {} "
                  "-E nodiscard,lazy_itable_init=0,lazy_journal_init=0 image",
                  work, bytes / kMiB * kMiB, inodes));
  device_ = shell(fmt::format("losetup --find --show --direct-io=on {}/image", work));
  shell(fmt::format("mount -o noatime {} {}", device_, root));
}

Disk::~Disk() {
  clean_up(
      [&] { shell(fmt::format("umount {} && losetup -d {} && rm -r {}", root, device_, work)); });
}

void Disk::make_cold() const {
  shell(fmt::format("umount {0} && mount -o noatime {1} {0}", root, device_));
}

void Disk::sync() const { check(syncfs(File::open(root, O_RDONLY).descriptor()), "syncfs"); }

uint64_t Disk::free_bytes() const { return std::filesystem::space(root).available; }

Cost Disk::measure(const std::function<void()>& action) const {
  sync();
  const Cost before = device_counters(device_);
  const double seconds = seconds_for(action);
  sync();
  const Cost after = device_counters(device_);
  return {seconds, after.reads - before.reads, after.writes - before.writes,
          after.bytes_written - before.bytes_written};
}

Node::Node(const Disk& node_disk)
    : disk(node_disk),
      store(disk.root + "/store"),
      root(disk.work + "/node"),
      blobs(root + "/blobs/" + kBenchSatellite) {
  shell("piecefs init " + store);
}

Node::~Node() {
  clean_up([&] { unmount(); });
}

void Node::mount() {
  shell(fmt::format("piecefs mount {} {}", store, root));
  pid_ = shell(fmt::format("pgrep -f '^piecefs mount {} '", store));
}

void Node::unmount() {
  if (!pid_.empty()) shell("piecefs unmount " + root);
  pid_.clear();
}

void Node::make_cold() {
  unmount();
  disk.make_cold();
  mount();
  await_locator();
  evict_index();
}

void Node::evict_index() const {
  // The kernel keeps a page that is mapped, so the daemon has to lose its mappings first.
  const std::string range =
      shell(fmt::format("awk '/data.mdb$/ {{print $1}}' /proc/{}/maps", pid_));
  const uint64_t start = std::stoull(range, nullptr, 16);
  const File daemon(
      check(static_cast<int>(syscall(SYS_pidfd_open, std::stoi(pid_), 0)), "pidfd_open"),
      "the daemon");
  for (uint64_t at = 0; at < index_bytes(); at += kGiB) {
    const std::array<uint64_t, 2> part{start + at, kGiB};  // an iovec in that process
    check(syscall(SYS_process_madvise, daemon.descriptor(), part.data(), 1, MADV_PAGEOUT, 0),
          "process_madvise");
  }
  const File index = File::open(store + "/.piecefs/index/data.mdb", O_RDONLY);
  posix_fadvise(index.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  const uint64_t cached =
      std::stoull(shell("fincore --bytes --noheadings --output RES " + index.name()));
  if (cached > kMiB) fail(EBUSY, "{} of the index stay cached", format_size(cached));
}

void Node::await_locator() const {
  while (status("if .located_share == null then 0 else 1 end") == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void Node::command(const std::string& name) const {
  File::open(root + "/.control/" + name, O_WRONLY | O_CREAT).close();
}

uint64_t Node::status(const std::string& query) const {
  return std::stoull(shell(fmt::format("jq '{}' {}/.status/status.json", query, root)));
}

void Node::settle() const {
  while (status(".freeing_pieces") > 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  File::open(root + "/blobs", O_RDONLY).sync();
}

uint64_t Node::index_bytes() const {
  const File index = File::open(store + "/.piecefs/index/data.mdb", O_RDONLY);
  return std::max(index.size(), index.allocated_bytes());
}

uint64_t Node::anonymous_bytes() const {
  const std::string text = File::open("/proc/" + pid_ + "/status", O_RDONLY).read_all();
  constexpr std::string_view kLabel = "RssAnon:";
  return kKiB * std::stoull(text.substr(text.find(kLabel) + kLabel.size()));
}

uint64_t Node::peak_anonymous_bytes(const std::function<void()>& action) const {
  auto running = std::async(std::launch::async, action);
  uint64_t peak = anonymous_bytes();
  while (running.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    peak = std::max(peak, anonymous_bytes());
  }
  running.get();
  return peak;
}

void print_heading(const std::string& title) {
  fmt::print("\n### {}\n\n| Measure | Result |\n|---|---|\n", title);
}

void print_row(const std::string& measure, const std::string& result) {
  fmt::print("| {} | {} |\n", measure, result);
  std::fflush(stdout);
}

void print_comparison(const std::string& measure, const Cost& ours, const std::string& other_name,
                      const Cost& other) {
  print_row(measure, fmt::format("**{:.2f}x**: {}; {}: {}", other.seconds / ours.seconds,
                                 ours.text(), other_name, other.text()));
}

}  // namespace piecefs
