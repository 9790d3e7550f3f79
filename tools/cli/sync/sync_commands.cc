#include "tools/cli/sync/sync_commands.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "fs/sync/sync.h"
#include "tools/cli/progress.h"

namespace piecefs {
namespace {

// Only live pieces are copied, so DEST is no whole backup.
constexpr std::array kLeftOut{"ordinary files", "symbolic links", "empty directories", "trash",
                              "rules"};

std::string count_of_pieces(uint64_t count) {
  return fmt::format("{} piece{}", count, count == 1 ? "" : "s");
}

std::string as_text(const SyncReport& report) {
  std::string text = fmt::format(
      "{} {} ({}).\n", report.dry_run ? "Dry run: nothing was changed. It would copy" : "Copied",
      count_of_pieces(report.copied.pieces), format_size(report.copied.bytes));
  const auto mention = [&](const Tally& tally, std::string_view label) {
    if (tally.pieces > 0) text += fmt::format("{}: {}.\n", label, count_of_pieces(tally.pieces));
  };
  mention(report.trashed, "Left in DEST's trash");
  mention(report.differing, "Different in DEST, and left as they are");
  mention(report.failed, "Could not be copied");
  text += fmt::format("Left out: SOURCE's {}.\n", fmt::join(kLeftOut, ", "));
  return text + fmt::format("SOURCE had {} and DEST {}. Comparing them took {} of messages.\n",
                            count_of_pieces(report.totals.source_pieces), report.totals.dest_pieces,
                            format_size(report.overhead_bytes));
}

std::string as_json(const SyncReport& report) {
  using Json = nlohmann::ordered_json;
  const auto amount = [](const Tally& tally) {
    return Json{{"pieces", tally.pieces}, {"bytes", tally.bytes}};
  };
  Json problems = Json::array();
  for (const auto& [path, outcome] : report.first_problems) {
    problems.push_back({{"path", as_utf8(path)},
                        {"kind", outcome.fate == Fate::kDiffers ? "differing" : "failed"},
                        {"cause", as_utf8(outcome.cause)}});
  }
  const Json json{{"dry_run", report.dry_run},
                  {"source_pieces", report.totals.source_pieces},
                  {"dest_pieces", report.totals.dest_pieces},
                  {"copied", amount(report.copied)},
                  {"trashed", amount(report.trashed)},
                  {"differing", amount(report.differing)},
                  {"failed", amount(report.failed)},
                  {"left_out", kLeftOut},
                  {"problems", problems},
                  {"filter_rounds", report.totals.filter_rounds},
                  {"overhead_bytes", report.overhead_bytes}};
  return json.dump(2) + "\n";
}

ExitCode exit_code(const SyncReport& report) {
  if (report.differing.pieces > 0) return ExitCode::kDamage;
  return report.failed.pieces > 0 ? ExitCode::kMissing : ExitCode::kSuccess;
}

ExitCode run_sync(const SyncOptions& options, bool json) {
  if (options.source == kOnStandardStreams || options.dest == kOnStandardStreams) {
    // An end that hangs up has said why.
    return serve_remote_end(options) ? ExitCode::kSuccess : ExitCode::kFailure;
  }
  std::optional<ProgressLine> progress;
  const SyncObserver observer{
      [&](const std::string& activity) { progress.emplace(activity, ProgressLine::Unit::kPieces); },
      [&](uint64_t done, uint64_t total) { progress->update(done, total); },
      [&](const std::string& problem) {
        progress->clear();
        fmt::print(stderr, "piecefs: {}\n", printable(problem));
      }};
  const SyncReport report = sync_mounts(options, observer);
  progress.reset();
  fmt::print("{}", json ? as_json(report) : as_text(report));
  return exit_code(report);
}

}  // namespace

void add_sync_commands(Command piecefs) {
  const auto options = std::make_shared<SyncOptions>();
  const auto json = std::make_shared<bool>();
  piecefs.subcommand("sync", "Copy the pieces that one mount has and another lacks")
      .argument("SOURCE", options->source, "A mount point, or [USER@]HOST:MOUNT")
      .argument("DEST", options->dest, "Likewise. Nothing in it is replaced or deleted")
      .option("-e,--rsh", "COMMAND", into(options->shell), "The remote shell (default: ssh)")
      .option("--remote-piecefs", "COMMAND", into(options->remote_program),
              "How to run piecefs on the other machine")
      .flag("-c,--checksum", options->mode.checksum,
            "Compare content as well as paths and sizes, which reads every piece")
      .flag("-n,--dry-run", options->mode.dry_run, "Report what it would do, and change nothing")
      .flag("--json", *json, "Print JSON")
      .example("piecefs sync /mnt/node /mnt/replica")
      .example("piecefs sync /mnt/node backup:/mnt/replica -e 'ssh -p 2222'")
      .action([options, json] { return run_sync(*options, *json); });
}

}  // namespace piecefs
