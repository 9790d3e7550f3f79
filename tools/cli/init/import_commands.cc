#include "tools/cli/init/import_commands.h"

#include <nlohmann/json.hpp>

#include "fs/admin/import/importer.h"
#include "tools/cli/progress.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

// A lost disk has millions of problems. All are printed as they come, and JSON repeats this many.
constexpr size_t kMostProblemsInJson = 10'000;

struct ImportArguments {
  ImportOptions import;
  bool delete_logs = false;
  bool delete_damaged = false;
  bool abandon = false;
  bool json = false;
};

void print_json(const ImportReport& report, const std::vector<ImportProblem>& problems) {
  using Json = nlohmann::ordered_json;
  Json json;
  for (const auto& [name, tally] : {std::pair{"live", report.live},
                                    {"trashed", report.trashed},
                                    {"expired", report.expired},
                                    {"recovered", report.recovered},
                                    {"present", report.present},
                                    {"failed", report.failed}}) {
    json[name]["pieces"] = tally.pieces;
    json[name]["bytes"] = tally.bytes;
  }
  json["logs_deleted"] = report.logs_deleted;
  json["logs_kept"] = report.logs_kept;
  json["problems"] = Json::array();
  for (const ImportProblem& problem : problems) {
    Json& entry = json["problems"].emplace_back();
    entry["piece"] = problem.piece;
    entry["log"] = as_utf8(problem.log);
    entry["cause"] = as_utf8(problem.cause);
  }
  fmt::print("{}\n", json.dump(2));
}

void print_text(const ImportReport& report, LogDeletion deletion) {
  for (const auto& [label, tally] : {std::pair{"Live", report.live},
                                     {"Trashed", report.trashed},
                                     {"Expired, to the trash", report.expired},
                                     {"Of those, recovered", report.recovered},
                                     {"In the store already", report.present},
                                     {"Not imported", report.failed}}) {
    fmt::print("{:<22} {} pieces, {}\n", label, tally.pieces, format_size(tally.bytes));
  }
  fmt::print("{:<22} {} deleted, {} kept\n", "Logs", report.logs_deleted, report.logs_kept);
  if (deletion == LogDeletion::kNone) {
    fmt::print("Nothing was deleted. To free the logs' space, run again with --delete-logs.\n");
  } else if (deletion == LogDeletion::kImported && report.problems > 0) {
    fmt::print("Logs with problems are kept aside. --delete-damaged-logs gives them up.\n");
  }
}

ExitCode run_import(ImportArguments& arguments) {
  ImportOptions& options = arguments.import;
  if (arguments.abandon) {
    abandon_import(options.store);
    fmt::print(arguments.json ? stderr : stdout,
               "Abandoned the import. The store has only some of the hashstore's pieces.\n");
    return ExitCode::kSuccess;
  }
  if (arguments.delete_logs) options.deletion = LogDeletion::kImported;
  if (arguments.delete_damaged) options.deletion = LogDeletion::kAll;

  ProgressLine line("Importing", ProgressLine::Unit::kBytes);
  std::vector<ImportProblem> problems;
  const auto progress = [&](uint64_t done, uint64_t total) { line.update(done, total); };
  const auto list = [&](const ImportProblem& problem) {
    line.clear();
    const std::string subject =
        problem.piece.empty() ? "Problem" : fmt::format("Not imported: {}", problem.piece);
    fmt::print(stderr, "{} in {}: {}\n", subject, printable(problem.log), printable(problem.cause));
    if (problems.size() < kMostProblemsInJson) problems.push_back(problem);
  };
  const ImportReport report = import_hashstore(options, system_clock(), {progress, list});
  line.clear();
  if (arguments.json) {
    print_json(report, problems);
  } else {
    print_text(report, options.deletion);
  }
  return report.problems == 0 ? ExitCode::kSuccess : ExitCode::kDamage;
}

}  // namespace

void add_import_commands(Command piecefs) {
  const auto arguments = std::make_shared<ImportArguments>();
  piecefs.subcommand("import-hashstore", "Bring a stopped node's hashstore into an unmounted store")
      .argument("STORE", arguments->import.store, "The store")
      .argument("DIR", arguments->import.directory,
                "The node's hashstore directory; by default the one in the store",
                Command::kOptional)
      .option("--tables", "DIR", into(arguments->import.tables),
              "The tables' directory, if the node keeps them apart from the logs")
      .flag("--tables-lost", arguments->import.tables_lost,
            "Take every piece, dead ones too, from logs that have no table")
      .flag("--delete-logs", arguments->delete_logs,
            "Delete each log once all of its pieces are safe in the store")
      .flag("--delete-damaged-logs", arguments->delete_damaged,
            "Delete every log, and so lose the pieces that could not be imported")
      .flag("--abandon", arguments->abandon,
            "Give up an unfinished import that deletes nothing, so that the store mounts again")
      .flag("--json", arguments->json, "Print JSON")
      .example("piecefs import-hashstore /srv/store /srv/node/storage/hashstore")
      .example("piecefs import-hashstore /srv/adopted --delete-logs")
      .action([arguments] { return run_import(*arguments); });
}

}  // namespace piecefs
