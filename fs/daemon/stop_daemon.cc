#include "fs/daemon/stop_daemon.h"

#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <thread>

#include "fs/admin/spill/mount_point.h"
#include "fs/daemon/mount_path.h"
#include "fs/daemon/process.h"
#include "fs/fuse/session.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

using Processes = std::vector<Process>;

Processes processes_where(const std::function<bool(const Process&)>& matches) {
  Processes found = Process::all();
  std::erase_if(found, std::not_fn(matches));
  return found;
}

std::string describe(const Processes& processes) {
  constexpr size_t kMostNamed = 20;
  std::vector<std::string> names;
  for (const Process& process : processes) names.push_back(process.description());
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("and {} more", processes.size() - kMostNamed));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void refuse_if_used(const MountEntry& mount) {
  const Processes users =
      processes_where([&](const Process& process) { return process.uses(mount.device); });
  if (users.empty()) return;
  fail(EBUSY, "{} is busy, and stays mounted: it is in use by {}", mount.mount_point,
       describe(users));
}

// Where this namespace has had the same filesystem for longer, if anywhere.
std::optional<std::string> original_of(const MountEntry& mount) {
  for (const MountEntry& other : piecefs_mounts()) {
    if (other.device != mount.device) continue;
    if (other.mount_point == mount.mount_point) break;
    return other.mount_point;
  }
  return std::nullopt;
}

// A daemon of release 0.1 made no guards. Root can make them before the directory shows.
void guard_and_unmount(const MountEntry& mount, bool lazy, const OnRemark& remark) {
  if (original_of(mount)) {
    // What a bind mount covers is for its maker to look after.
    unmount(mount.mount_point, lazy);
    return;
  }
  const auto guard = [&] {
    try {
      guard_unused_names(File::open(mount.mount_point, O_RDONLY | O_DIRECTORY));
    } catch (const Error& error) {
      remark(error.what());
    }
  };
  const bool guarded = run_beneath_mounts(mount.mount_point, guard);
  unmount(mount.mount_point, lazy);
  if (!guarded && !mount_at(mount.mount_point)) guard();
}

// A daemon of release 0.1 answers SIGTERM by unmounting whatever is at its mount point by then.
bool may_unmount_a_disk(const Process& daemon, const MountEntry& mount) {
  if (daemon.runs_this_program()) return false;
  struct statx status{};
  if (statx(AT_FDCWD, mount.mount_point.c_str(), AT_STATX_DONT_SYNC, 0, &status) < 0) return true;
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

// Null if none of them can be proved to be it.
const Process* find_daemon(const MountEntry& mount, const Processes& candidates) {
  const auto daemon = std::ranges::find_if(
      candidates, [&](const Process& process) { return process.holds_lock_of(mount.store); });
  return daemon == candidates.end() ? nullptr : &*daemon;
}

// The mount has left this namespace, and its daemon still runs.
void end_copies(const MountEntry& mount, const Process* daemon) {
  const auto refuse = [&](const std::string& reason, const Processes& processes) {
    fail(EBUSY, "{} is unmounted here, but its daemon runs on for a copy of the mount, {} {}",
         mount.mount_point, reason, describe(processes));
  };
  const Processes users = processes_where([&](const Process& process) {
    if (!process.has_copy_of(mount)) return false;
    return process.is_inspectable() ? process.uses(mount.device) : mount.allow_other;
  });
  if (!users.empty()) refuse("which may be in use by", users);

  if (daemon != nullptr && !may_unmount_a_disk(*daemon, mount)) {
    daemon->terminate();
    return;
  }
  const Processes holders =
      processes_where([&](const Process& process) { return process.has_copy_of(mount); });
  if (!holders.empty()) {
    refuse("and cannot be stopped safely from here. The copy ends with", holders);
  }
  if (daemon != nullptr || wait_for_lock(mount.store, 1s)) return;
  fail(EBUSY,
       "{} is unmounted here, but its store is still open in a process that cannot be seen from "
       "here; the daemon may be finishing its writes, or serving a copy of the mount",
       mount.mount_point);
}

}  // namespace

void stop_daemon(const std::string& mount_point, const OnRemark& remark) {
  auto mount = mount_at(mount_point);
  if (const auto place = mount ? std::nullopt : MountPath::find(mount_point)) {
    mount = mount_at(place->mount);
  }
  if (!mount) fail(EINVAL, "{} is not a piecefs mount", mount_point);
  if (!mount->connected()) {
    guard_and_unmount(*mount, true, remark);
    return;
  }
  const auto original = original_of(*mount);
  Processes candidates =
      processes_where([&](const Process& process) { return process.may_serve(*mount); });
  // Before the unmount, so that none is a later daemon of the store.
  for (Process& candidate : candidates) candidate.pin();
  // The kernel would refuse only for the users of this one copy.
  if (!original) refuse_if_used(*mount);
  try {
    guard_and_unmount(*mount, false, remark);
  } catch (const Error&) {
    refuse_if_used(*mount);
    throw;
  }
  if (original && device_of(*original) == mount->device) {
    remark("that was a bind mount; the store stays mounted at " + *original);
    return;
  }

  if (wait_for_lock(mount->store, 100ms)) return;
  const Process* daemon = find_daemon(*mount, candidates);
  if (daemon != nullptr && !daemon->shares_our_mount_namespace() && daemon->has_copy_of(*mount)) {
    remark("that was a copy; the store stays mounted in the namespace of its daemon, " +
           daemon->description());
    return;
  }
  end_copies(*mount, daemon);
  if (wait_for_lock(mount->store, 2s)) return;
  remark("waiting for the daemon to finish its writes");
  if (!wait_for_lock(mount->store, 10min)) fail(EBUSY, "the daemon is still running");
}

bool wait_for_lock(const std::string& store, Duration patience) {
  constexpr Duration kPollInterval = 2ms;
  const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  const File root(::open((store + "/" + kStoreDirectory).c_str(), flags), store);
  for (; root && flock(root.descriptor(), LOCK_SH | LOCK_NB) < 0; patience -= kPollInterval) {
    if (patience <= Duration()) return false;
    std::this_thread::sleep_for(kPollInterval);
  }
  return true;
}

}  // namespace piecefs
