#include "fs/fuse/session.h"

#include <poll.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <csignal>

#include "fs/fuse/operations.h"

namespace piecefs {
namespace {

// A request may wait seconds for a disk or a sweep, and must not hold up the rest.
constexpr unsigned kMostThreads = 64;

std::string kernel_options(const MountOptions& options) {
  char* list = nullptr;
  fuse_opt_add_opt_escaped(&list, ("fsname=" + options.source).c_str());
  const std::unique_ptr<char, void (*)(void*)> owned(list, std::free);
  std::string text = std::string(list) + ",subtype=piecefs,noatime";
  if (options.read_only) text += ",ro";
  if (options.no_exec) text += ",noexec";
  if (options.allow_other) text += ",allow_other";
  // The kernel checks permissions, at the cost of a request now and then. Root alone needs none.
  if (options.allow_other || geteuid() != 0) text += ",default_permissions";
  return text;
}

// libfuse unmounts by path unless the kernel has ended the session. If the mount has left the path
// and lives on elsewhere, that would take whatever is there now, such as the store's disk.
void unmount_if_ours(fuse_session* session, const std::string& mount_point,
                     std::optional<dev_t> device) {
  pollfd connection{.fd = fuse_session_fd(session)};
  const bool ended = poll(&connection, 1, 0) > 0;
  if (ended || device_of(mount_point) == device) fuse_session_unmount(session);
}

}  // namespace

std::optional<dev_t> device_of(const std::string& path) {
  // FUSE answers a request for no field by itself, and for any user.
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, 0, &status) < 0) return std::nullopt;
  return makedev(status.stx_dev_major, status.stx_dev_minor);
}

void serve_mount(Tree& tree, const MountOptions& options, const std::function<void()>& on_mounted) {
  Served served{tree};
  std::string program = "piecefs";
  std::string option = "-o" + kernel_options(options);
  std::array<char*, 2> words{program.data(), option.data()};
  fuse_args arguments = FUSE_ARGS_INIT(words.size(), words.data());
  const std::unique_ptr<fuse_session, void (*)(fuse_session*)> session(
      fuse_session_new(&arguments, &operations(), sizeof(fuse_lowlevel_ops), &served),
      fuse_session_destroy);
  fuse_opt_free_args(&arguments);
  // libfuse has printed the cause.
  if (!session || fuse_set_signal_handlers(session.get()) != 0) fail(EIO, "cannot start FUSE");
  const std::unique_ptr<fuse_session, void (*)(fuse_session*)> handlers(
      session.get(), fuse_remove_signal_handlers);
  if (fuse_session_mount(session.get(), options.mount_point.c_str()) != 0) {
    fail(EIO, "cannot mount at {}", options.mount_point);
  }
  const std::optional<dev_t> device = device_of(options.mount_point);
  const auto unmount = [&](fuse_session* ending) {
    unmount_if_ours(ending, options.mount_point, device);
  };
  const std::unique_ptr<fuse_session, decltype(unmount)> mounted(session.get(), unmount);
  on_mounted();

  const std::unique_ptr<fuse_loop_config, void (*)(fuse_loop_config*)> config(
      fuse_loop_cfg_create(), fuse_loop_cfg_destroy);
  fuse_loop_cfg_set_max_threads(config.get(), kMostThreads);
  const int result = fuse_session_loop_mt(session.get(), config.get());
  // After `umount -f` the loop ends as if unmounted, while the files that are open hold the mount.
  const bool unmounted = result == 0 && device_of(options.mount_point) != device;
  tree.store.note_ending(unmounted ? Ending::kUnmounted : Ending::kCutOff);
  // systemd signals the daemon right after an umount, while the store has yet to be closed.
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) std::signal(number, SIG_IGN);
  if (result < 0) fail(-result, "serving the mount failed: {}", std::strerror(-result));
}

}  // namespace piecefs
