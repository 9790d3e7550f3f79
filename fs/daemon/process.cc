#include "fs/daemon/process.h"

#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "fs/fuse/session.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Empty if it cannot be read.
std::string target_of(const std::string& link) {
  std::error_code unseen;
  return std::filesystem::read_symlink(link, unseen);
}

bool is_same_file(const std::string& path, const std::string& other) {
  std::error_code unseen;
  return std::filesystem::equivalent(path, other, unseen);
}

}  // namespace

std::vector<Process> Process::all() {
  std::vector<Process> processes;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name.front()) != 0) processes.push_back(Process(name));
  }
  return processes;
}

std::string Process::description() const {
  const std::string command = read("comm");
  return fmt::format("{} ({})", id_, printable(command.substr(0, command.rfind('\n'))));
}

bool Process::is_inspectable() const { return !target_of(path("cwd")).empty(); }

bool Process::uses(dev_t device) const {
  if (device_of(path("cwd")) == device || device_of(path("root")) == device) return true;
  for (const std::string& descriptor : descriptors()) {
    if (device_of(path("fd/" + descriptor)) == device) return true;
  }
  return read("maps").contains(fmt::format(" {:02x}:{:02x} ", major(device), minor(device)));
}

bool Process::has_copy_of(const MountEntry& mount) const {
  // Once the mount is gone, another may get its device.
  return std::ranges::any_of(parse_piecefs_mounts(read("mountinfo")), [&](const MountEntry& seen) {
    return seen.device == mount.device && seen.store == mount.store;
  });
}

bool Process::shares_our_mount_namespace() const {
  return target_of(path("ns/mnt")) == target_of("/proc/self/ns/mnt");
}

bool Process::runs_this_program() const { return is_same_file(path("exe"), "/proc/self/exe"); }

bool Process::serves_fuse() const { return !fuse_descriptors().empty(); }

bool Process::holds_lock_of(const std::string& store) const {
  const std::string locked = fmt::format("{}/{}", store, kStoreDirectory);
  return std::ranges::any_of(descriptors(), [&](const std::string& descriptor) {
    const std::string details = read("fdinfo/" + descriptor);
    return details.contains(" FLOCK ") && details.contains(" WRITE ") &&
           is_same_file(path("fd/" + descriptor), locked);
  });
}

bool Process::may_serve(const MountEntry& mount) const {
  struct stat status{};
  if (stat(path("").c_str(), &status) < 0 || status.st_uid != mount.owner) return false;
  return std::ranges::any_of(fuse_descriptors(), [&](const std::string& descriptor) {
    const std::string details = read("fdinfo/" + descriptor);
    // Only recent kernels say which mount a descriptor serves.
    if (!details.contains("fuse_connection:")) {
      return runs_this_program() || read("comm") == "piecefs\n";
    }
    return details.contains(fmt::format("fuse_connection:\t{}\n", minor(mount.device)));
  });
}

void Process::pin() {
  pin_ = File(open(path("").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path(""));
}

void Process::terminate() const {
  if (!pin_) return;
  const long result = syscall(SYS_pidfd_send_signal, pin_.descriptor(), SIGTERM, nullptr, 0);
  if (result < 0 && errno != ESRCH) check(result, "cannot signal process {}", description());
}

std::string Process::read(const std::string& name) const {
  try {
    return File::open(path(name), O_RDONLY).read_all();
  } catch (const Error&) {
    return "";
  }
}

std::vector<std::string> Process::descriptors() const {
  std::vector<std::string> numbers;
  std::error_code unseen;
  for (std::filesystem::directory_iterator at(path("fd"), unseen), end; at != end;
       at.increment(unseen)) {
    numbers.push_back(at->path().filename());
  }
  return numbers;
}

std::vector<std::string> Process::fuse_descriptors() const {
  std::vector<std::string> numbers = descriptors();
  std::erase_if(numbers, [&](const std::string& number) {
    return target_of(path("fd/" + number)) != "/dev/fuse";
  });
  return numbers;
}

}  // namespace piecefs
