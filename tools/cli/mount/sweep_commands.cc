// sweep and gc.
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "gc/coordinator/files.h"
#include "gc/coordinator/keep_set.h"
#include "gc/namespace_name.h"
#include "tools/cli/client/sweep_outcome.h"
#include "tools/cli/filter/options.h"
#include "tools/cli/mount/mount_commands.h"
#include "tools/cli/mount/piece_list.h"

namespace piecefs {
namespace {

// With the rest of its request, one part is one write.
constexpr size_t kFilterPartBytes = 240 * kKiB;
constexpr size_t kMostMissingShown = 100;

struct OutputOptions {
  bool dry_run = false;
  bool names = false;
  ListStyle style;

  // What is wrong with them together, or nothing.
  std::string_view mistake() const {
    if (names && !dry_run) return "--names goes with --dry-run; afterwards, use piecefs list";
    return style.nul && !names ? "-0 goes with --names" : "";
  }
  const char* verb() const { return dry_run ? verb::kDryRun : verb::kSweep; }
};

void add_output_options(Command& command, OutputOptions& options) {
  command.flag("--dry-run", options.dry_run, "Report what it would do, and change nothing")
      .flag("--names", options.names,
            "With --dry-run, list what would go; the report goes to stderr")
      .flag("--json", options.style.json, "Print JSON");
  add_nul_flag(command, options.style);
}

ExitCode print_outcome(const MountClient& client, const SweepOutcome& outcome,
                       const OutputOptions& options) {
  if (options.names) {
    print_chosen_pieces(client, options.style);
    std::fflush(stdout);
    fmt::print(stderr, "{}", outcome.report);
  } else {
    fmt::print("{}", options.style.json ? outcome.json : outcome.report);
  }
  return outcome.conclude();
}

struct SweepOptions {
  std::string mount;
  std::string filter;
  std::string namespace_name;
  std::optional<Quota> allowed_missing;
  OutputOptions output;
};

// Holds the filter in memory, as it has to be sealed anew.
std::string amended_filter(const File& source, const SweepOptions& options) {
  // --namespace replaces one that only the file's name gives.
  const std::string name = options.namespace_name.empty() ? split_path(options.filter).second : "";
  FilterFile file = decode_filter_file(read_filter_bytes(source), name);
  if (!options.namespace_name.empty()) {
    if (!file.namespace_name.empty() && file.namespace_name != options.namespace_name) {
      fail(EINVAL, "{} was built for the namespace {}, not {}", options.filter, file.namespace_name,
           options.namespace_name);
    }
    file.namespace_name = options.namespace_name;
  }
  file.allowed_missing = options.allowed_missing.value_or(file.allowed_missing);
  return encode_filter_file(file);
}

void send_filter(const SweepOptions& options, const MountClient& client) {
  const File source = File::open(options.filter, O_RDONLY);
  if (!options.namespace_name.empty() || options.allowed_missing) {
    const std::string bytes = amended_filter(source, options);
    for (size_t at = 0; at < bytes.size(); at += kFilterPartBytes) {
      client.ask({verb::kFilterPart, bytes.substr(at, kFilterPartBytes)});
    }
    return;
  }
  std::string part(kFilterPartBytes, '\0');
  while (const size_t count = check(read(source.descriptor(), part.data(), part.size()),
                                    "cannot read {}", source.name())) {
    client.ask({verb::kFilterPart, part.substr(0, count)});
  }
}

ExitCode run_sweep(const SweepOptions& options) {
  const MountClient client(MountPath::of(options.mount).mount);
  Words answer;
  try {
    send_filter(options, client);
    answer = client.ask({options.output.verb(), split_path(options.filter).second});
  } catch (const DaemonError& error) {
    fail(error.code(), "{} was refused: {}", options.filter, error.what());
  }
  return print_outcome(client, SweepOutcome::awaited(client, answer), options.output);
}

void add_sweep(Command piecefs) {
  const auto options = std::make_shared<SweepOptions>();
  Command command =
      piecefs.subcommand("sweep", "Apply a filter, wait for its sweep, and print the report");
  command.argument("MOUNT", options->mount, "The mount point, or any path in it")
      .argument("FILTER", options->filter, "A filter file, ours or Storj's")
      .option("--namespace", "NS", into(options->namespace_name, parse_namespace),
              "The namespace of a Storj filter whose file name does not give it");
  add_allow_missing_option(command, options->allowed_missing, "the filter's");
  add_output_options(command, options->output);
  command.example("piecefs sweep /mnt/node weekly.filter --dry-run --names").action([options] {
    const std::string_view mistake = options->output.mistake();
    return mistake.empty() ? run_sweep(*options) : report_usage_mistake("piecefs sweep", mistake);
  });
}

struct GcOptions {
  std::string directory;
  std::string list;
  std::vector<std::string> command;
  ListFormat format;
  StampOptions stamp;
  OutputOptions output;
};

struct DatedList {
  File file;
  std::string name;
  Time date;
};

// The date is taken before a command starts or a pipe is read, so that it is never too late.
DatedList fetch_list(const GcOptions& options) {
  if (!options.command.empty()) {
    const char* program = options.command.front().c_str();
    if (options.command.size() == 1 && std::filesystem::is_regular_file(program) &&
        access(program, X_OK) != 0) {
      fail(EINVAL, "{0} is no program; for a list, give --keep {0}", program);
    }
    const Time date = options.stamp.as_of.value_or(system_clock().now());
    File output = output_of_command(options.command);
    std::string name = output.name();
    return {std::move(output), std::move(name), date};
  }
  File list = open_list(options.list);
  const Time date = options.stamp.as_of.value_or(list_date(list));
  std::string name = split_path(list.name()).second;
  return {rereadable(std::move(list)), std::move(name), date};
}

void compare_with_store(const MountClient& client, KeepSet& keep) {
  std::string is_listed;
  while (true) {
    const std::string ids = client.ask({verb::kNextIds, is_listed}).at(0);
    if (ids.empty()) return;
    is_listed =
        keep.match({reinterpret_cast<const PieceId*>(ids.data()), ids.size() / sizeof(PieceId)});
  }
}

void add_missing_to_report(const KeepSet& keep, uint64_t missing, std::string& report) {
  report += "\nThese entries name no piece:\n";
  size_t seen = 0;
  keep.for_each_missing([&](const ListEntry& entry) {
    if (++seen > kMostMissingShown) return;
    report += fmt::format("  line {}: {}\n", entry.line_number, printable(entry.text));
  });
  if (missing > kMostMissingShown) {
    report += fmt::format("  and {} more, which --json lists\n", missing - kMostMissingShown);
  }
}

void add_missing_to_json(const KeepSet& keep, uint64_t missing, std::string& text) {
  auto json = nlohmann::ordered_json::parse(text);
  auto& entries = json["missing"] = nlohmann::ordered_json::array();
  if (missing > 0) {
    keep.for_each_missing([&](const ListEntry& entry) {
      entries.push_back({{"line", entry.line_number}, {"entry", as_utf8(entry.text)}});
    });
  }
  text = json.dump(2) + "\n";
}

std::string namespace_at(const MountPath& place, const std::string& path) {
  const auto [top, name] = split_namespace(place.inside);
  if (top != "blobs" || name.empty() || name.contains('/')) {
    fail(EINVAL, "{} is no namespace; give a directory of the form {}/blobs/NS", path, place.mount);
  }
  File::open(place.mount + "/" + place.inside, O_PATH | O_DIRECTORY);
  return std::string(name);
}

ExitCode run_gc(GcOptions options) {
  const MountPath place = MountPath::of(options.directory);
  options.format.namespace_name = namespace_at(place, options.directory);
  const MountClient client(place.mount);
  const DatedList list = fetch_list(options);
  KeepSet keep(list.file, options.format);
  EntryCheck entries{.is_made = true, .entries = keep.entries(), .shows_each = true};
  options.stamp.check_not_empty(entries.entries > 0, list.file.name());

  Words request{verb::kCompare, options.format.namespace_name, list.name, encode(list.date)};
  if (options.stamp.margin) request.push_back(encode(*options.stamp.margin));
  Words answer;
  try {
    client.ask(request);
    compare_with_store(client, keep);
    entries.missing = entries.surely_missing = keep.missing();
    entries.allowed_missing = options.stamp.allowed_missing.value_or(Quota()).of(entries.entries);
    answer = client.ask({options.output.verb(), encode(entries)});
  } catch (const DaemonError& error) {
    fail(error.code(), "{} was refused: {}", list.file.name(), error.what());
  }

  SweepOutcome outcome = SweepOutcome::awaited(client, answer);
  if (options.output.style.json && !options.output.names) {
    add_missing_to_json(keep, entries.missing, outcome.json);
  } else if (entries.missing > 0) {
    add_missing_to_report(keep, entries.missing, outcome.report);
  }
  return print_outcome(client, outcome, options.output);
}

void add_gc(Command piecefs) {
  const auto options = std::make_shared<GcOptions>();
  Command command =
      piecefs.subcommand("gc", "Sweep a namespace by a list of the pieces to keep, exactly");
  command.argument("DIRECTORY", options->directory, "The namespace: MOUNT/blobs/NS")
      .arguments("COMMAND", options->command, "After --, a command that prints the list",
                 Command::kOptional)
      .option("--keep", "FILE", into(options->list), "The list, or - for standard input");
  add_list_format_options(command, options->format);
  add_stamp_options(command, options->stamp, "the file's mtime, or the command's start");
  add_output_options(command, options->output);
  command.example("piecefs gc /mnt/node/blobs/photos --keep keep.txt --dry-run --names")
      .example("piecefs gc /mnt/node/blobs/photos -- psql -XAtc 'SELECT path FROM photos'")
      .action([options] {
        const std::string_view mistake = options->list.empty() == options->command.empty()
                                             ? "give either --keep FILE or -- COMMAND"
                                             : options->output.mistake();
        return mistake.empty() ? run_gc(*options) : report_usage_mistake("piecefs gc", mistake);
      });
}

}  // namespace

void add_sweep_commands(Command piecefs) {
  add_gc(piecefs);
  add_sweep(piecefs);
}

}  // namespace piecefs
