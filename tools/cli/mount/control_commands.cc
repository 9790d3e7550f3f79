// status, sweep, restore, confirm and purge: clients of a mount's .status/ and .control/.
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "fs/tree/control/commands.h"
#include "gc/namespace_name.h"
#include "tools/cli/mount/mount_commands.h"

namespace piecefs {
namespace {

using Json = nlohmann::ordered_json;

// Also keeps a command from leaving a stray file in a directory that is not mounted.
std::string read_status(const std::string& mount, const std::string& name) {
  try {
    return File::open(mount + "/.status/" + name, O_RDONLY).read_all();
  } catch (const Error& error) {
    if (error.code() == ENOENT) fail(ENOENT, "{} is not a piecefs mount", mount);
    if (error.code() == ENOTCONN) fail(EIO, "the daemon of {} has died; mount it again", mount);
    if (error.code() == EIO) fail(EIO, "the store at {} has stopped; its log has the cause", mount);
    throw;
  }
}

Json read_status_json(const std::string& mount) {
  return Json::parse(read_status(mount, "status.json"));
}

void add_status(Command piecefs) {
  struct Options {
    std::string mount;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  piecefs.subcommand("status", "Show space, sweeps, and what needs attention")
      .argument("MOUNT", options->mount, "The mount point")
      .flag("--json", options->json, "Print JSON")
      .example("piecefs status /mnt/node")
      .action([options] {
        fmt::print("{}", read_status(options->mount, options->json ? "status.json" : "summary"));
        return ExitCode::kSuccess;
      });
}

struct SweepOptions {
  std::string mount;
  std::string filter;
  std::string namespace_name;
  bool dry_run = false;
  bool json = false;
};

// Holds the filter in memory, as it has to be sealed anew.
std::string with_namespace(const File& source, const SweepOptions& options) {
  FilterFile file = decode_filter_file(read_filter_bytes(source), "");
  if (!file.namespace_name.empty() && file.namespace_name != options.namespace_name) {
    fail(EINVAL, "{} was built for the namespace {}, not {}", options.filter, file.namespace_name,
         options.namespace_name);
  }
  file.namespace_name = options.namespace_name;
  return encode_filter_file(file);
}

// False if the daemon has refused the filter already. Its answer then says why.
bool send_filter_part(const File& request, uint64_t offset, std::string_view part) try {
  request.write_at(offset, part);
  return true;
} catch (const Error& error) {
  if (error.code() != EINVAL && error.code() != EFBIG && error.code() != ENOMEM) throw;
  return false;
}

void send_filter(const SweepOptions& options, const File& request) {
  const File source = File::open(options.filter, O_RDONLY);
  const std::string name = split_path(options.filter).second + '\0';
  request.write_at(0, name);
  if (!options.namespace_name.empty()) {
    send_filter_part(request, name.size(), with_namespace(source, options));
    return;
  }
  std::string part(kMiB, '\0');
  uint64_t offset = name.size();
  while (const size_t count = check(read(source.descriptor(), part.data(), part.size()),
                                    "cannot read {}", source.name())) {
    if (!send_filter_part(request, offset, {part.data(), count})) return;
    offset += count;
  }
}

ExitCode run_sweep(const SweepOptions& options) {
  read_status(options.mount, "summary");
  const File request = File::open(fmt::format("{}/.control/{}", options.mount,
                                              options.dry_run ? kDryRunRequest : kSweepRequest),
                                  O_RDWR | O_CREAT);
  send_filter(options, request);
  Json answer = Json::parse(request.read_all());
  while (answer.contains("sweep") && answer["sweep"]["state"] == "queued") {
    check(lseek(request.descriptor(), 0, SEEK_SET), "cannot read {}", request.name());
    answer = Json::parse(request.read_all());
  }
  if (answer.contains("refused")) {
    fail(EINVAL, "{} was refused: {}", options.filter, answer["refused"].get<std::string>());
  }
  fmt::print("{}",
             options.json ? answer["sweep"].dump(2) + "\n" : answer["report"].get<std::string>());
  return answer["sweep"]["state"] == "cancelled" ? ExitCode::kFailure : ExitCode::kSuccess;
}

void add_sweep(Command piecefs) {
  const auto options = std::make_shared<SweepOptions>();
  piecefs.subcommand("sweep", "Apply a filter, wait for its sweep, and print the report")
      .argument("MOUNT", options->mount, "The mount point")
      .argument("FILTER", options->filter, "A filter file, ours or Storj's")
      .flag("--dry-run", options->dry_run, "Report what it would do, and change nothing")
      .option("--namespace", "NS", into(options->namespace_name, parse_namespace),
              "The namespace of a Storj filter whose file name does not give it")
      .flag("--json", options->json, "Print JSON")
      .example("piecefs sweep /mnt/node weekly.filter --dry-run")
      .action([options] { return run_sweep(*options); });
}

struct TrashOptions {
  std::string mount;
  std::optional<uint64_t> sweep;  // empty for all
  bool json = false;
};

void send_command(const std::string& mount, const std::string& name) {
  try {
    File::open(mount + "/.control/" + name, O_WRONLY | O_CREAT).close();
  } catch (const Error& error) {
    const Json refusals = read_status_json(mount)["refusals"];
    if (refusals.empty() || refusals.back()["name"] != name) throw;
    fail(error.code(), "{}", refusals.back()["cause"].get<std::string>());
  }
}

uint64_t parse_sweep_number(const std::string& text) {
  if (!is_command("restore-" + text)) fail(EINVAL, "'{}' is not a sweep's number", text);
  return std::stoull(text);
}

void print_fate(const Json& sweep) {
  const auto pieces = [&](const char* fate) { return sweep[fate]["pieces"].get<uint64_t>(); };
  const std::string until =
      sweep["expires"].is_null() ? "" : " until " + sweep["expires"].get<std::string>();
  const auto number = sweep["number"].get<uint64_t>();
  fmt::print("Sweep {} is {}. Of its pieces, {} restored, {} deleted, {} in the trash{}.\n", number,
             sweep["state"].get<std::string>(), pieces("restored"), pieces("deleted"),
             pieces("in_trash"), until);
  if (sweep["state"] != "restored" || pieces("in_trash") == 0) return;
  fmt::print(
      "  {} could not come back: a restore never overwrites a name that is in use again. Free the "
      "name and restore sweep {} again, or copy from .trash.\n",
      pieces("in_trash"), number);
}

ExitCode run_trash_command(const std::string& verb, const TrashOptions& options) {
  const Json before = read_status_json(options.mount);
  send_command(options.mount, options.sweep ? fmt::format("{}-{}", verb, *options.sweep) : verb);
  const Json after = read_status_json(options.mount);

  const auto concerned = [&](const char* list) {
    Json found = Json::array();
    for (const Json& sweep : after[list]) {
      const bool changed = std::ranges::find(before[list], sweep) == before[list].end();
      const bool empty = sweep["pieces"] == 0 && sweep["state"] != "cancelled";
      if (options.sweep ? sweep["number"] == *options.sweep
                        : !empty && (changed || sweep["in_trash"]["pieces"] != 0)) {
        found.push_back(sweep);
      }
    }
    return found;
  };
  const Json sweeps = concerned("sweeps");
  const Json cancelled = concerned("cancelled");
  if (options.json) {
    fmt::print("{}\n", Json{{"sweeps", sweeps}, {"cancelled", cancelled}}.dump(2));
    return ExitCode::kSuccess;
  }
  for (const Json& sweep : sweeps) print_fate(sweep);
  for (const Json& sweep : cancelled) {
    fmt::print("Sweep {} is cancelled, and never ran.\n", sweep["number"].get<uint64_t>());
  }
  if (sweeps.empty()) fmt::print("Nothing was in the trash to {}.\n", verb);
  return ExitCode::kSuccess;
}

void add_trash_command(Command piecefs, const std::string& verb, const std::string& summary,
                       Command::Presence number) {
  const auto options = std::make_shared<TrashOptions>();
  piecefs.subcommand(verb, summary)
      .argument("MOUNT", options->mount, "The mount point")
      .option("N", "", into(options->sweep, parse_sweep_number),
              "The sweep's number, as `piecefs status` shows it", number)
      .flag("--json", options->json, "Print JSON")
      .example(fmt::format("piecefs {} /mnt/node 12", verb))
      .action([verb, options] { return run_trash_command(verb, *options); });
}

}  // namespace

void add_control_commands(Command piecefs) {
  add_status(piecefs);
  add_sweep(piecefs);
  add_trash_command(piecefs, "restore", "Bring back everything in the trash, or one sweep's pieces",
                    Command::kOptional);
  add_trash_command(piecefs, "confirm", "Let a held sweep expire", Command::kRequired);
  add_trash_command(piecefs, "purge", "Delete a sweep's pieces now", Command::kRequired);
}

}  // namespace piecefs
