// init and eject: the ways in and out.
#include "tools/cli/init/init_commands.h"

#include "fs/admin/adoption/adopt.h"
#include "fs/admin/adoption/eject.h"
#include "fs/admin/spill/mount_point.h"
#include "fs/daemon/mount_path.h"
#include "fs/daemon/mount_table.h"
#include "fs/store/store.h"
#include "gc/namespace_name.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/filter/report.h"
#include "tools/cli/progress.h"

namespace piecefs {
namespace {

constexpr std::string_view kSettingsToChangeBack = R"(
Before a Storj node runs on it, remove these lines from its config.yaml:
  retain.status: store
  retain.cache-path: ...
  storage2migration.suppress-central-migration: true
  storage2.monitor.dedicated-disk: true
Its storage directory is now this one. Let it scan its pieces at the first start
(storage2.piece-scan-on-startup: true), because its counters missed what was swept.
)";
constexpr std::string_view kGuardsToRemove = R"(
If the store was mounted on another directory, the guard files blobs, trash and
hashstore are still there. Delete them once nothing writes there. A directory
*.spill-* beside them has uploads that the store never took in.
)";

struct InitRequest {
  std::string store;
  AdoptOptions adoption;
  bool adopt = false;
  bool no_packs = false;
};

void run_adopt(const InitRequest& request) {
  if (const auto inside = MountPath::find(request.store)) {
    fail(EEXIST, "{} is in the piecefs mount {}, so it is part of a store already", request.store,
         inside->mount);
  }
  adopt(request.store, request.adoption, system_clock());
  fmt::print(
      "Adopted {}. A mount serves every piece at once, and indexes them in the "
      "background.\n`piecefs eject` turns it back into a plain directory.\n",
      printable(request.store));
  if (const auto& name = request.adoption.namespace_name) {
    fmt::print(
        "Its files are in MOUNT/blobs/{}. Point the application there, or make its old path a link "
        "to that.\nIf it runs as another user, mount with --allow-other.\n",
        printable(*name));
  }
}

ExitCode run_init(InitRequest& request) {
  InitOptions& init = request.adoption.init;
  init.packs = !request.no_packs;
  if (request.adopt) {
    run_adopt(request);
    return ExitCode::kSuccess;
  }
  if (request.adoption.namespace_name || request.adoption.hide_xattrs) {
    return report_usage_mistake("piecefs init", "--namespace and --hide-xattrs go with --adopt");
  }
  Store::create(request.store, init);
  guard_unused_names(File::open(request.store, O_RDONLY | O_DIRECTORY));
  fmt::print("Made a new store in {}\n", printable(request.store));
  return ExitCode::kSuccess;
}

void add_init(Command piecefs) {
  const auto request = std::make_shared<InitRequest>();
  AdoptOptions& adoption = request->adoption;
  piecefs.subcommand("init", "Make a store in a new or empty directory, or of one that has files")
      .argument("STORE", request->store, "The directory that will hold the pieces")
      .flag("--adopt", request->adopt, "Take over the pieces in STORE/blobs, without copying them")
      .option("--namespace", "NAME", into(adoption.namespace_name, parse_namespace),
              "With --adopt, take all of STORE as this one namespace")
      .flag("--hide-xattrs", adoption.hide_xattrs,
            "With --adopt, accept that the mount hides extended attributes and ACLs")
      .option("--index", "DIR",
              into(adoption.init.index_directory, [](const std::string& path) { return path; }),
              "Keep the index in this directory, on a faster disk")
      .flag("--no-packs", request->no_packs, "Keep every piece as a file of its own")
      .example("piecefs init /srv/store")
      .example("piecefs init /srv/node/storage --adopt")
      .example("piecefs init /srv/uploads.store --adopt --namespace uploads")
      .action([request] { return run_init(*request); });
}

ExitCode run_eject(const std::string& store, bool json) {
  const std::string path = real_path(store);
  require_unmounted(path);
  ProgressLine progress("Ejecting", ProgressLine::Unit::kPieces);
  const EjectReport done = eject(
      store, system_clock(), [&](uint64_t pieces, uint64_t all) { progress.update(pieces, all); });
  progress.clear();

  Report report;
  report.add("ejected", path)
      .add("pieces_unpacked", done.unpacked)
      .add("pieces_moved", done.moved)
      .add("mtimes_raised", done.mtimes_raised)
      .add("pieces_damaged", done.damaged)
      .add("pieces_missing", done.missing);
  if (done.set_aside) report.add("set_aside_in", fmt::format("{}/{}", path, kSetAsideDirectory));
  report.print(json);
  fmt::print(json ? stderr : stdout, "{}{}", done.is_storj_node ? kSettingsToChangeBack : "",
             kGuardsToRemove);
  return done.damaged + done.missing > 0 ? ExitCode::kDamage : ExitCode::kSuccess;
}

void add_eject(Command piecefs) {
  struct Options {
    std::string store;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  Command command = piecefs.subcommand("eject", "Turn a store into a plain directory, in place");
  add_json_flag(command, options->json);
  command.argument("STORE", options->store, "The store's directory, not mounted")
      .example("piecefs eject /srv/node/storage")
      .action([options] { return run_eject(options->store, options->json); });
}

}  // namespace

void add_init_commands(Command piecefs) {
  add_init(piecefs);
  add_eject(piecefs);
}

}  // namespace piecefs
