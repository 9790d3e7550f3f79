#include "fs/daemon/daemon.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include "fs/admin/spill/mount_point.h"
#include "fs/admin/spill/spill_intake.h"
#include "fs/daemon/mount_table.h"
#include "fs/daemon/process.h"
#include "fs/daemon/stop_daemon.h"
#include "util/log.h"
#include "util/memory.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

// A node that misses a piece fails an audit, but one that waits long for its mount is offline.
constexpr Duration kSpillPatience = 5s;

void clear_dead_mounts(const std::string& path, const std::string& store) {
  if (const File found(::open(path.c_str(), O_PATH | O_CLOEXEC), path); !found) return;
  while (const auto mount = mount_at(path)) {
    if (mount->connected()) fail(EBUSY, "{} is mounted at {} already", mount->store, path);
    // Until the guards are there, the dead mount is all that keeps uploads out.
    try {
      run_beneath_mounts(mount->mount_point, [&] { guard_before_opening(path, store); });
    } catch (const Error& error) {
      fail(error.code(), "{}. A dead mount covers {}, and `piecefs unmount` clears it",
           error.what(), path);
    }
    log(Severity::kWarning, fmt::format("clearing the dead mount at {}", mount->mount_point));
    unmount(mount->mount_point, true);
  }
}

void refuse_if_mounted(const std::string& path) {
  if (const File found(::open(path.c_str(), O_PATH | O_CLOEXEC), path); !found) return;
  const std::string store = real_path(path);
  for (const MountEntry& mount : piecefs_mounts()) {
    if (mount.store == store && mount.connected()) {
      fail(EBUSY, "{} is in use: it is mounted at {} already", store, mount.mount_point);
    }
  }
}

void wait_for_predecessor(const std::string& store) {
  // A daemon that was just unmounted or killed may still be on its way out.
  if (wait_for_lock(store, 5s)) return;
  for (const Process& process : Process::all()) {
    if (!process.serves_fuse() || !process.holds_lock_of(store)) continue;
    fail(EBUSY,
         "{} is in use by its daemon, {}, which is finishing its writes or serves a copy of the "
         "mount in another namespace; `kill {}` ends it cleanly",
         store, process.description(), process.id());
  }
}

// A mount point that was sealed may have become writable since the mount began.
void retry_guards(const File& mount_point) {
  try {
    guard_unused_names(mount_point);
  } catch (const Error& error) {
    log(Severity::kWarning, error.what());
  }
}

void serve(DaemonOptions options, const std::function<void()>& on_mounted) {
  // Each open ordinary file and loose piece takes a descriptor.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  share_one_heap();

  options.settings.read_only = options.mount.read_only;
  options.settings.mount_point = std::filesystem::absolute(options.mount.mount_point);
  const auto opened = Store::open(options.store, options.settings, system_clock());
  Store& store = *opened;
  // This copy is never closed, so that the lock lasts until the process has exited.
  check(fcntl(store.places().root.descriptor(), F_DUPFD_CLOEXEC, 0), "cannot hold the lock");
  const File sealed_mount_point = claim_mount_point(options.mount.mount_point, options.store);
  options.mount.source = options.store;
  options.mount.mount_point = real_path(options.mount.mount_point);
  umask(0);  // the kernel has applied the client's
  Tree tree(store);
  std::optional<SpillIntake> intake(std::in_place, store, options.store, options.mount.mount_point);
  if (!intake->wait(kSpillPatience)) {
    log(Severity::kWarning, "mounting now; the remaining uploads appear as they are taken in");
  }
  serve_mount(tree, options.mount, [&] {
    on_mounted();
    log(Severity::kInfo, fmt::format("mounted {} at {}", options.store, options.mount.mount_point));
  });
  if (sealed_mount_point) retry_guards(sealed_mount_point);
  intake.reset();
  store.close();
  log(Severity::kInfo, fmt::format("unmounted {}", options.store));
}

void detach() {
  log_to_syslog();
  check(chdir("/"), "cannot change directory");
  const File null = File::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(null.descriptor(), stream);
  }
}

int await_mount(pid_t daemon, const File& news, const std::string& mount_point) {
  if (!news.read_all().empty()) {
    // This is answered only once the daemon serves requests.
    File::open(mount_point + "/.status", O_RDONLY | O_DIRECTORY);
    return EXIT_SUCCESS;
  }
  int status = 0;
  check(waitpid(daemon, &status, 0), "cannot wait for the daemon");
  if (WIFSIGNALED(status)) fail(EIO, "the daemon died: {}", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status);
}

}  // namespace

int run_daemon(DaemonOptions options) {
  clear_dead_mounts(options.mount.mount_point, options.store);
  refuse_if_mounted(options.store);
  // Early, so that the mount point is safe however long the rest takes and whether or not it works.
  guard_before_opening(options.mount.mount_point, options.store);
  options.store = real_path(options.store);
  wait_for_predecessor(options.store);
  if (options.foreground) {
    // Requests that come before the daemon serves them wait in the kernel.
    serve(options, [] { sd_notify(0, "READY=1"); });
    return EXIT_SUCCESS;
  }

  // Before the store opens: neither LMDB nor threads survive a fork.
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  const pid_t daemon = check(fork(), "cannot start the daemon");
  if (daemon != 0) {
    close(ends[1]);
    return await_mount(daemon, File(ends[0], "the daemon's pipe"), options.mount.mount_point);
  }
  setsid();
  // Whoever started this may be waiting for a descriptor that it passed on to be closed.
  close_range(STDERR_FILENO + 1, ends[1] - 1, 0);
  close_range(ends[1] + 1, UINT_MAX, 0);
  serve(options, [&] {
    detach();
    check(write(ends[1], "!", 1), "cannot report the mount");
    close(ends[1]);
  });
  return EXIT_SUCCESS;
}

}  // namespace piecefs
