// restore, confirm and purge.
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "fs/tree/control/commands.h"
#include "fs/tree/status/status.h"
#include "tools/cli/client/mount_client.h"
#include "tools/cli/mount/mount_commands.h"

namespace piecefs {
namespace {

using Json = nlohmann::ordered_json;

Json read_status_json(const std::string& mount) {
  return Json::parse(read_status(mount, "status.json"));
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

std::string blocked_advice(uint64_t pieces) {
  return fmt::format(
      "{} could not come back: a restore never overwrites a name that is in use again. Free the "
      "name and restore again, or copy from .trash.\n",
      pieces);
}

void print_fate(const Json& sweep, bool was_restored) {
  const auto pieces = [&](const char* fate) { return sweep[fate]["pieces"].get<uint64_t>(); };
  const std::string until =
      sweep["expires"].is_null() ? "" : " until " + sweep["expires"].get<std::string>();
  const auto number = sweep["number"].get<uint64_t>();
  fmt::print("Sweep {} is {}. Of its pieces, {} restored, {} deleted, {} in the trash{}.\n", number,
             sweep["state"].get<std::string>(), pieces("restored"), pieces("deleted"),
             pieces("in_trash"), until);
  if (!was_restored || pieces("in_trash") == 0) return;
  fmt::print("  {}", blocked_advice(pieces("in_trash")));
}

ExitCode run_trash_command(const std::string& verb, TrashOptions options) {
  options.mount = MountPath::of(options.mount).mount;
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
  for (const Json& sweep : sweeps) print_fate(sweep, verb == "restore");
  for (const Json& sweep : cancelled) {
    fmt::print("Sweep {} is cancelled, and never ran.\n", sweep["number"].get<uint64_t>());
  }
  if (sweeps.empty()) fmt::print("Nothing was in the trash to {}.\n", verb);
  return ExitCode::kSuccess;
}

// Only at a terminal, and only for a sweep that is held.
bool user_declines_purge(const TrashOptions& options) {
  if (isatty(STDIN_FILENO) == 0) return false;
  const Json status = read_status_json(MountPath::of(options.mount).mount);
  for (const Json& sweep : status["sweeps"]) {
    if (sweep["number"] != options.sweep.value() || sweep["state"] != "held") continue;
    fmt::print(stderr, "Sweep {} is held, as it looks wrong. Delete its {} for good? [y/N] ",
               sweep["number"].get<uint64_t>(),
               format_tally({sweep["in_trash"]["pieces"], sweep["in_trash"]["bytes"]}));
    std::string reply;
    std::getline(std::cin, reply);
    return lower_case(reply) != "y" && lower_case(reply) != "yes";
  }
  return false;
}

Command declare_for_one_sweep(Command piecefs, const std::string& verb, const std::string& summary,
                              TrashOptions& options) {
  return piecefs.subcommand(verb, summary)
      .argument("MOUNT", options.mount, "The mount point, or any path in it")
      .option("N", "", into(options.sweep, parse_sweep_number),
              "The sweep's number, as `piecefs status` shows it", Command::kRequired)
      .flag("--json", options.json, "Print JSON")
      .example(fmt::format("piecefs {} /mnt/node 12", verb));
}

void add_confirm(Command piecefs) {
  const auto options = std::make_shared<TrashOptions>();
  declare_for_one_sweep(piecefs, "confirm", "Let a held sweep expire", *options).action([options] {
    return run_trash_command("confirm", *options);
  });
}

void add_purge(Command piecefs) {
  struct Options : TrashOptions {
    bool yes = false;
  };
  const auto options = std::make_shared<Options>();
  declare_for_one_sweep(piecefs, "purge", "Delete a sweep's pieces now", *options)
      .flag("-y,--yes", options->yes, "Do not ask at a terminal, even if it is held")
      .action([options] {
        if (!options->yes && user_declines_purge(*options)) fail(ECANCELED, "nothing was deleted");
        return run_trash_command("purge", *options);
      });
}

// One request for each day of the trash that is named, and one for the other paths.
std::map<std::string, Words> restore_requests(const std::string& mount,
                                              const std::vector<std::string>& paths) {
  std::map<std::string, Words> by_day;
  for (const std::string& path : paths) {
    const MountPath place = MountPath::of(path);
    if (place.mount != mount) {
      fail(EINVAL, "{} and {} are in different mounts", paths.front(), path);
    }
    const std::string day = place.trash_day();
    if (!day.empty() && !is_day(day)) {
      fail(EINVAL, "{} names no day; a piece is at .trash/NS/DAY/PATH, or give its path in blobs/",
           path);
    }
    Words& request = by_day.try_emplace(day, Words{verb::kRestore, day}).first->second;
    request.push_back(place.below_blobs().value_or(""));
    if (request.back().empty()) {
      fail(EINVAL, "{} is in no namespace; `piecefs restore {}` brings everything back", path,
           pasteable_word(mount));
    }
  }
  return by_day;
}

ExitCode restore_paths(const std::vector<std::string>& paths, bool json) {
  const std::string mount = MountPath::of(paths.front()).mount;
  Tally restored;
  uint64_t blocked = 0;
  bool is_all_there = true;
  for (const auto& [day, request] : restore_requests(mount, paths)) {
    const Words answer = MountClient(mount).ask(request);
    restored += decode<Tally>(answer.at(0));
    blocked += decode<uint64_t>(answer.at(1));
    for (const std::string& idle : std::span(answer).subspan(2)) {
      const std::string path = fmt::format("{}/blobs/{}", mount, idle);
      is_all_there &= day.empty() && std::filesystem::exists(path);
      fmt::print(stderr, "piecefs: the trash{} has nothing of {}\n",
                 day.empty() ? "" : " of " + printable(day), printable(path));
    }
  }
  if (json) {
    const Json report{{"restored", {{"pieces", restored.pieces}, {"bytes", restored.bytes}}},
                      {"blocked_pieces", blocked}};
    fmt::print("{}\n", report.dump(2));
  } else {
    fmt::print("Restored {}.\n", format_tally(restored));
  }
  if (blocked > 0) fmt::print(stderr, "piecefs: {}", blocked_advice(blocked));
  return is_all_there && blocked == 0 ? ExitCode::kSuccess : ExitCode::kFailure;
}

ExitCode run_restore(const std::vector<std::string>& words, bool json) {
  const MountPath first = MountPath::of(words.front());
  const bool is_top = first.inside.empty() || first.below_blobs() == "";
  if (words.size() == 1 && is_top) return run_trash_command("restore", {first.mount, {}, json});
  const bool has_number = words.size() == 2 && is_command("restore-" + words.back());
  // Looking at the first path could count as a trash hit, so that is done only before a number.
  if (words.size() == 2 &&
      (is_top || (has_number && std::filesystem::is_directory(words.front())))) {
    if (!has_number) {
      return report_usage_mistake("piecefs restore",
                                  fmt::format("'{}' is not a sweep's number", words.back()));
    }
    return run_trash_command("restore", {first.mount, parse_sweep_number(words.back()), json});
  }
  return restore_paths(words, json);
}

void add_restore(Command piecefs) {
  struct Options {
    std::vector<std::string> words;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  piecefs.subcommand("restore", "Bring back everything in the trash, one sweep, or some paths")
      .arguments(
          "PATH", options->words,
          "The mount point, and maybe a sweep's number; or pieces, directories and namespaces")
      .flag("--json", options->json, "Print JSON")
      .example("piecefs restore /mnt/node")
      .example("piecefs restore /mnt/node 12")
      .example("piecefs restore /mnt/node/blobs/photos/2026")
      .action([options] { return run_restore(options->words, options->json); });
}

}  // namespace

uint64_t parse_sweep_number(const std::string& text) {
  if (!is_command("restore-" + text)) fail(EINVAL, "'{}' is not a sweep's number", text);
  return std::stoull(text);
}

void add_trash_commands(Command piecefs) {
  add_restore(piecefs);
  add_confirm(piecefs);
  add_purge(piecefs);
}

}  // namespace piecefs
