#include "fs/sync/sync.h"

#include <unistd.h>

#include <csignal>
#include <future>

#include "fs/sync/remote.h"

namespace piecefs {
namespace {

SyncReport run_end(Replica& replica, Side side, int input, int output, const SyncMode& mode,
                   const SyncObserver& observer) {
  // Not before the remote shell has started, which would inherit this.
  std::signal(SIGPIPE, SIG_IGN);
  Channel channel(input, output);
  return Session(replica, channel, mode, observer).run(side);
}

SyncReport sync_locally(const SyncOptions& options, const SyncObserver& observer) {
  Replica source(options.source);
  Replica dest(options.dest);
  // An end that fails closes its socket, and so stops the other.
  const auto run = [&](Replica* replica, Side side, File&& end) {
    const File socket = std::move(end);
    return run_end(*replica, side, socket.descriptor(), socket.descriptor(), options.mode,
                   side == Side::kDest ? observer : SyncObserver());
  };
  auto [source_end, dest_end] = make_socket_pair();
  auto sender = std::async(std::launch::async, run, &source, Side::kSource, std::move(source_end));
  try {
    return run(&dest, Side::kDest, std::move(dest_end));
  } catch (const Error& error) {
    if (error.code() == EPIPE) sender.get();
    throw;
  }
}

SyncReport sync_remotely(const SyncOptions& options, Side side, const Endpoint& remote,
                         const SyncObserver& observer) {
  Replica replica(side == Side::kSource ? options.source : options.dest);
  const std::string mount = quote_path(
      remote.mount.starts_with('/') || remote.mount.starts_with("~/") ? remote.mount
                                                                      : "./" + remote.mount);
  RemoteShell shell(options.shell, remote.host,
                    fmt::format("{} sync{}{} {}", options.remote_program,
                                options.mode.checksum ? " --checksum" : "",
                                options.mode.dry_run ? " --dry-run" : "",
                                side == Side::kSource ? "- " + mount : mount + " -"));
  try {
    return run_end(replica, side, shell.descriptor(), shell.descriptor(), options.mode, observer);
  } catch (const Error& error) {
    if (error.code() != EPIPE) throw;
    fail(EPIPE,
         "the connection to {} was cut, and `{}` ended with status {}; another run goes on from "
         "the pieces that arrived",
         remote.host, options.shell, shell.finish());
  }
}

}  // namespace

SyncReport sync_mounts(const SyncOptions& options, const SyncObserver& observer) {
  const Endpoint source = parse_endpoint(options.source);
  const Endpoint dest = parse_endpoint(options.dest);
  if (!source.host.empty() && !dest.host.empty()) {
    fail(EINVAL, "SOURCE and DEST cannot both be remote; run this on one of their machines");
  }
  if (!source.host.empty()) return sync_remotely(options, Side::kDest, source, observer);
  if (!dest.host.empty()) return sync_remotely(options, Side::kSource, dest, observer);
  return sync_locally(options, observer);
}

bool serve_remote_end(const SyncOptions& options) {
  const bool is_source = options.dest == kOnStandardStreams;
  if (isatty(STDIN_FILENO) != 0 || options.source == options.dest) {
    fail(EINVAL, "'-' is for the end that another `piecefs sync` starts; name two mounts");
  }
  Replica replica(is_source ? options.source : options.dest);
  try {
    run_end(replica, is_source ? Side::kSource : Side::kDest, STDIN_FILENO, STDOUT_FILENO,
            options.mode, {});
  } catch (const Error& error) {
    if (error.code() != EPIPE) throw;
    return false;
  }
  return true;
}

}  // namespace piecefs
