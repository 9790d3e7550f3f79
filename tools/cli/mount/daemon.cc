#include "tools/cli/mount/daemon.h"

#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <filesystem>

#include "gc/support/log.h"
#include "tools/cli/mount/mount_table.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

// Whether the store's lock is free by the end of `patience`.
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

void clear_mount_point(const std::string& path) {
  if (const File found(::open(path.c_str(), O_PATH | O_CLOEXEC), path); !found) return;
  while (const auto mount = mount_at(path)) {
    if (mount->connected()) fail(EBUSY, "{} is mounted at {} already", mount->store, path);
    log(Severity::kWarning, fmt::format("clearing the dead mount at {}", mount->mount_point));
    unmount(mount->mount_point, true);
  }
}

void wait_for_predecessor(const std::string& store) {
  for (const MountEntry& mount : piecefs_mounts()) {
    if (mount.store == store && mount.connected()) {
      fail(EBUSY, "{} is in use: it is mounted at {} already", store, mount.mount_point);
    }
  }
  // A daemon that was just unmounted or killed may still be on its way out.
  wait_for_lock(store, 5s);
}

std::string prepare_mount_point(const std::string& path, const std::string& store) {
  std::error_code ignored;  // opening it gives the better message
  std::filesystem::create_directories(path, ignored);
  const File blobs =
      File::open(path, O_PATH | O_DIRECTORY).find_below("blobs", O_PATH | O_DIRECTORY);
  if (blobs && !blobs.list().empty()) {
    fail(ENOTEMPTY, "mounting at {0} would hide the pieces in {0}/blobs", path);
  }
  std::string real = real_path(path);
  if ((real + "/").starts_with(fmt::format("{}/{}/", store, kStoreDirectory))) {
    fail(EINVAL, "mounting at {} would hide a part of the store itself", path);
  }
  return real;
}

void serve(DaemonOptions options, const std::function<void()>& on_mounted) {
  // Each open ordinary file and loose piece takes a descriptor.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  options.settings.read_only = options.mount.read_only;
  Store store(options.store, options.settings, system_clock());
  // This copy is never closed, so that the lock lasts until the process has exited.
  check(fcntl(store.layout.root.descriptor(), F_DUPFD_CLOEXEC, 0), "cannot hold the lock");
  options.mount.source = options.store;
  options.mount.mount_point = prepare_mount_point(options.mount.mount_point, options.store);
  umask(0);  // the kernel has applied the client's
  Tree tree(store);
  serve_mount(tree, options.mount, [&] {
    on_mounted();
    log(Severity::kInfo, fmt::format("mounted {} at {}", options.store, options.mount.mount_point));
  });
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

ExitCode await_mount(pid_t daemon, const File& news, const std::string& mount_point) {
  if (!news.read_all().empty()) {
    // This is answered only once the daemon serves requests.
    File::open(mount_point + "/.status", O_RDONLY | O_DIRECTORY);
    return ExitCode::kSuccess;
  }
  int status = 0;
  check(waitpid(daemon, &status, 0), "cannot wait for the daemon");
  if (WIFSIGNALED(status)) fail(EIO, "the daemon died: {}", strsignal(WTERMSIG(status)));
  return static_cast<ExitCode>(WEXITSTATUS(status));
}

}  // namespace

ExitCode run_daemon(DaemonOptions options) {
  clear_mount_point(options.mount.mount_point);
  options.store = real_path(options.store);
  wait_for_predecessor(options.store);
  if (options.foreground) {
    // Requests that come before the daemon serves them wait in the kernel.
    serve(options, [] { sd_notify(0, "READY=1"); });
    return ExitCode::kSuccess;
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
  return ExitCode::kSuccess;
}

void stop_daemon(const std::string& mount_point) {
  const auto mount = mount_at(mount_point);
  if (!mount) fail(EINVAL, "{} is not a piecefs mount", mount_point);
  const bool was_connected = mount->connected();
  unmount(mount->mount_point, !was_connected);
  if (!was_connected || wait_for_lock(mount->store, 10s)) return;
  fmt::print(stderr,
             "piecefs: waiting for the daemon, which is finishing its writes or still serves this "
             "mount in a container or at a bind mount\n");
  if (!wait_for_lock(mount->store, 10min)) fail(EBUSY, "the daemon is still running");
}

}  // namespace piecefs
