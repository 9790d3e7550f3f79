// status, list, why and set.
#include <algorithm>
#include <filesystem>
#include <memory>

#include "fs/store/names.h"
#include "gc/namespace_name.h"
#include "tools/cli/mount/mount_commands.h"
#include "tools/cli/mount/piece_list.h"
#include "util/text.h"

namespace piecefs {
namespace {

void add_status(Command piecefs) {
  struct Options {
    std::string mount;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  piecefs.subcommand("status", "Show space, sweeps, and what needs attention")
      .argument("MOUNT", options->mount, "The mount point, or any path in it")
      .flag("--json", options->json, "Print JSON")
      .example("piecefs status /mnt/node")
      .action([options] {
        const std::string mount = MountPath::of(options->mount).mount;
        fmt::print("{}", read_status(mount, options->json ? "status.json" : "summary"));
        return ExitCode::kSuccess;
      });
}

void add_list(Command piecefs) {
  struct Options {
    std::string mount;
    std::optional<uint64_t> sweep;
    bool hits = false;
    ListStyle style;
  };
  const auto options = std::make_shared<Options>();
  Command command = piecefs.subcommand("list", "Name pieces that are in the trash");
  command.argument("MOUNT", options->mount, "The mount point, or any path in it")
      .option("--sweep", "N", into(options->sweep, parse_sweep_number), "Those that sweep N took")
      .flag("--hits", options->hits, "Those that clients have looked for")
      .flag("--json", options->style.json, "Print JSON");
  add_nul_flag(command, options->style);
  command.example("piecefs list /mnt/node --sweep 12")
      .example("piecefs list /mnt/node --hits -0 | xargs -0r piecefs restore")
      .action([options] {
        if (options->hits == options->sweep.has_value()) {
          return report_usage_mistake("piecefs list", "give either --sweep N or --hits");
        }
        const MountClient client(MountPath::of(options->mount).mount);
        client.ask(options->sweep ? Words{verb::kChooseSwept, encode(*options->sweep)}
                                  : Words{verb::kChooseHits});
        print_chosen_pieces(client, options->style);
        return ExitCode::kSuccess;
      });
}

void add_why(Command piecefs) {
  struct Options {
    std::string path;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  piecefs.subcommand("why", "Say when a piece came, and what has become of it")
      .argument("PATH", options->path, "Its path in blobs/ or in the trash")
      .flag("--json", options->json, "Print JSON")
      .example("piecefs why /mnt/node/blobs/photos/2026/a.jpg")
      .action([options] {
        const MountPath place = MountPath::of(options->path);
        const std::string path = place.below_blobs().value_or("");
        if (split_namespace(path).second.empty()) {
          fail(EINVAL, "{} is no piece; those are the files below {}/blobs/NS", options->path,
               place.mount);
        }
        const Words answer = MountClient(place.mount).ask({verb::kWhy, path, place.mount});
        fmt::print("{}", answer.at(options->json ? 1 : 0));
        return ExitCode::kSuccess;
      });
}

struct SetOptions {
  std::string mount;
  std::vector<std::string> words;
  bool json = false;
};

ExitCode run_set(const SetOptions& options) {
  const MountPath place = MountPath::of(options.mount);
  std::string namespace_name(split_namespace(place.below_blobs().value_or("")).first);
  std::span pairs(options.words);
  if (!pairs.empty() && !pairs.front().contains('=')) {
    namespace_name = parse_namespace(pairs.front());
    pairs = pairs.subspan(1);
  }
  Words request{verb::kRules, namespace_name};
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      return report_usage_mistake("piecefs set", fmt::format("'{}' is not KEY=VALUE", pair));
    }
    std::string key = lower_case(pair.substr(0, equals));
    std::ranges::replace(key, '_', '-');
    request.push_back(std::move(key));
    request.push_back(pair.substr(equals + 1));
  }
  // MOUNT/photos, with blobs/ forgotten, must not stand for the whole store.
  if (namespace_name.empty() && !pairs.empty() && !std::filesystem::exists(options.mount)) {
    fail(ENOENT, "{} does not exist; give the mount point, or {}/blobs/NS", options.mount,
         place.mount);
  }
  const Words answer = MountClient(place.mount).ask(request);
  fmt::print("{}", answer.at(options.json ? 1 : 0));
  for (const std::string& pattern : std::span(answer).subspan(2)) {
    fmt::print(stderr,
               "piecefs: keep={} matches no piece so far. A pattern is one path below the "
               "namespace; give keep= once for each.\n",
               pasteable_word(pattern));
  }
  return ExitCode::kSuccess;
}

void add_set(Command piecefs) {
  const auto options = std::make_shared<SetOptions>();
  piecefs.subcommand("set", "Change or show the rules of a store or a namespace")
      .argument("MOUNT", options->mount, "The mount point, or a path in a namespace")
      .arguments("RULE", options->words,
                 "A namespace, if it is for one, and then KEY=VALUE: retention, margin, capacity, "
                 "keep, max-trash, rescue, prune, node or paused. KEY= removes one",
                 Command::kOptional)
      .flag("--json", options->json, "Print JSON")
      .example("piecefs set /mnt/node retention=14d")
      .example("piecefs set /mnt/node photos 'keep=thumbs/**' max-trash=10% rescue=on")
      .action([options] { return run_set(*options); });
}

}  // namespace

void add_inquiry_commands(Command piecefs) {
  add_status(piecefs);
  add_list(piecefs);
  add_why(piecefs);
  add_set(piecefs);
}

}  // namespace piecefs
