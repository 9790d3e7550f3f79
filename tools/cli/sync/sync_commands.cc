#include "tools/cli/sync/sync_commands.h"

#include <unistd.h>

#include <csignal>
#include <future>

#include "tools/cli/sync/remote.h"
#include "tools/cli/sync/session.h"

namespace piecefs {
namespace {

// Stands for the end that is on stdin and stdout. This is how the remote end is started.
constexpr std::string_view kOnStandardStreams = "-";

struct SyncOptions {
  std::string source;
  std::string dest;
  std::string shell = "ssh";
  std::string remote_program = "piecefs";
  SyncMode mode;
  bool json = false;
};

SyncReport run_end(Replica& replica, Side side, int input, int output, const SyncMode& mode,
                   bool watched) {
  // Not before the remote shell has started, which would inherit this.
  std::signal(SIGPIPE, SIG_IGN);
  Channel channel(input, output);
  return Session(replica, channel, mode, watched).run(side);
}

SyncReport sync_locally(const SyncOptions& options) {
  Replica source(options.source);
  Replica dest(options.dest);
  // An end that fails closes its socket, and so stops the other.
  const auto run = [&](Replica* replica, Side side, File&& end) {
    const File socket = std::move(end);
    return run_end(*replica, side, socket.descriptor(), socket.descriptor(), options.mode,
                   side == Side::kDest);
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

SyncReport sync_remotely(const SyncOptions& options, Side side, const Endpoint& remote) {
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
    return run_end(replica, side, shell.descriptor(), shell.descriptor(), options.mode, true);
  } catch (const Error& error) {
    if (error.code() != EPIPE) throw;
    fail(EPIPE,
         "the connection to {} was cut, and `{}` ended with status {}; another run goes on from "
         "the pieces that arrived",
         remote.host, options.shell, shell.finish());
  }
}

ExitCode serve_end(const SyncOptions& options) {
  const bool is_source = options.dest == kOnStandardStreams;
  if (isatty(STDIN_FILENO) != 0 || options.source == options.dest) {
    fail(EINVAL, "'-' is for the end that another `piecefs sync` starts; name two mounts");
  }
  Replica replica(is_source ? options.source : options.dest);
  try {
    run_end(replica, is_source ? Side::kSource : Side::kDest, STDIN_FILENO, STDOUT_FILENO,
            options.mode, false);
  } catch (const Error& error) {
    if (error.code() != EPIPE) throw;
    return ExitCode::kFailure;  // the other end has said why it hung up
  }
  return ExitCode::kSuccess;
}

ExitCode run_sync(const SyncOptions& options) {
  if (options.source == kOnStandardStreams || options.dest == kOnStandardStreams) {
    return serve_end(options);
  }
  const Endpoint source = parse_endpoint(options.source);
  const Endpoint dest = parse_endpoint(options.dest);
  if (!source.host.empty() && !dest.host.empty()) {
    fail(EINVAL, "SOURCE and DEST cannot both be remote; run this on one of their machines");
  }
  const SyncReport report = !source.host.empty() ? sync_remotely(options, Side::kDest, source)
                            : !dest.host.empty() ? sync_remotely(options, Side::kSource, dest)
                                                 : sync_locally(options);
  fmt::print("{}", options.json ? report.as_json() : report.as_text());
  return report.exit_code();
}

}  // namespace

void add_sync_commands(Command piecefs) {
  const auto options = std::make_shared<SyncOptions>();
  piecefs.subcommand("sync", "Copy the pieces that one mount has and another lacks")
      .argument("SOURCE", options->source, "A mount point, or [USER@]HOST:MOUNT")
      .argument("DEST", options->dest, "Likewise. Nothing in it is replaced or deleted")
      .option("-e,--rsh", "COMMAND", into(options->shell), "The remote shell (default: ssh)")
      .option("--remote-piecefs", "COMMAND", into(options->remote_program),
              "How to run piecefs on the other machine")
      .flag("-c,--checksum", options->mode.checksum,
            "Compare content as well as paths and sizes, which reads every piece")
      .flag("-n,--dry-run", options->mode.dry_run, "Report what it would do, and change nothing")
      .flag("--json", options->json, "Print JSON")
      .example("piecefs sync /mnt/node /mnt/replica")
      .example("piecefs sync /mnt/node backup:/mnt/replica -e 'ssh -p 2222'")
      .action([options] { return run_sync(*options); });
}

}  // namespace piecefs
