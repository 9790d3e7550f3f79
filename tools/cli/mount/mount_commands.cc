// mount and unmount.
#include "tools/cli/mount/mount_commands.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/stop_daemon.h"
#include "tools/cli/mount/mount_options.h"

namespace piecefs {
namespace {

void add_mount(Command piecefs) {
  struct Options : DaemonOptions {
    bool no_hold = false;
  };
  const auto options = std::make_shared<Options>();
  Settings& settings = options->settings;
  piecefs.subcommand("mount", "Mount a store")
      .argument("STORE", options->store, "The store's directory")
      .argument("MOUNT", options->mount.mount_point, "Where to mount it; may be STORE itself")
      .flag("-f,--foreground", options->foreground, "Stay in the foreground, and log to stderr")
      .option("--retention", "TIME", into(settings.retention, parse_duration),
              "How long swept pieces stay in the trash (the store's rule, or 7d)")
      .option("--margin", "TIME", into(settings.margin, parse_duration),
              "Spare pieces uploaded this long before a filter's date (the rule, or 72h)")
      .option("--capacity", "SIZE", into(settings.capacity_bytes, parse_size),
              "Refuse uploads once live and trashed pieces take this much")
      .option("--memory", "SIZE", into(settings.memory_bytes, parse_size),
              "The store's budget of memory (a quarter of what there is)")
      .option("--scrub", "TIME", into(settings.scrub_interval, parse_scrub_interval),
              "Check the whole store in the background this often, or off (90d)")
      .flag("--allow-other", options->mount.allow_other, "Let other users reach the mount")
      .flag("--no-hold", options->no_hold, "Let suspect sweeps expire like any other")
      .flag("--read-only", options->mount.read_only, "Refuse writes; nothing expires or is swept")
      .option(
          "-o", "OPTIONS",
          [options](const std::string& list) { apply_mount_options(list, *options); },
          "The options as fstab spells them, separated by commas")
      .example("piecefs mount /srv/store /mnt/node --capacity 8TB")
      .example("mount -t fuse.piecefs /srv/store /mnt/node -o allow_other,retention=14d")
      .action([options] {
        if (options->no_hold) options->settings.hold = false;
        return static_cast<ExitCode>(run_daemon(*options));
      });
}

void add_unmount(Command piecefs) {
  const auto mount_point = std::make_shared<std::string>();
  piecefs.subcommand("unmount", "Unmount a store, and wait until its daemon has exited")
      .argument("MOUNT", *mount_point, "The mount point, or any path in it")
      .example("piecefs unmount /mnt/node")
      .action([mount_point] {
        stop_daemon(*mount_point, [](const std::string& remark) {
          fmt::print(stderr, "piecefs: {}\n", printable(remark));
        });
        return ExitCode::kSuccess;
      });
}

}  // namespace

void add_mount_commands(Command piecefs) {
  add_mount(piecefs);
  add_unmount(piecefs);
}

}  // namespace piecefs
