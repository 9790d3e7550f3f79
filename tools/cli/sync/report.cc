#include "tools/cli/sync/report.h"

#include <nlohmann/json.hpp>

namespace piecefs {
namespace {

constexpr size_t kMostListedProblems = 1000;

std::string count_of_pieces(uint64_t count) {
  return fmt::format("{} piece{}", count, count == 1 ? "" : "s");
}

}  // namespace

std::optional<std::string> SyncReport::add(const Offer& offer, const OfferOutcome& outcome) {
  if (outcome.fate > Fate::kFailed) fail(EPROTO, "the other end sent an unknown outcome");
  const Tally one = Tally::one(offer.size);
  if (outcome.fate == Fate::kCopied) copied += one;
  if (outcome.fate == Fate::kTrashed) trashed += one;
  if (outcome.fate < Fate::kDiffers) return std::nullopt;
  const bool differs = outcome.fate == Fate::kDiffers;
  (differs ? differing : failed) += one;
  const std::string cause = outcome.cause.substr(0, kLongestCauseBytes);
  if (first_problems.size() < kMostListedProblems) {
    first_problems.push_back({offer.path, {outcome.fate, cause}});
  }
  return fmt::format("{} {}: {}", offer.path, differs ? "differs" : "was not copied", cause);
}

std::string SyncReport::as_text() const {
  std::string text = fmt::format("{} {} ({}).\n",
                                 dry_run ? "Dry run: nothing was changed. It would copy" : "Copied",
                                 count_of_pieces(copied.pieces), format_size(copied.bytes));
  const auto mention = [&](const Tally& tally, std::string_view label) {
    if (tally.pieces > 0) text += fmt::format("{}: {}.\n", label, count_of_pieces(tally.pieces));
  };
  mention(trashed, "Left in DEST's trash");
  mention(differing, "Different in DEST, and left as they are");
  mention(failed, "Could not be copied");
  return text + fmt::format("SOURCE had {} and DEST {}. Comparing them took {} of messages.\n",
                            count_of_pieces(totals.source_pieces), totals.dest_pieces,
                            format_size(overhead_bytes));
}

std::string SyncReport::as_json() const {
  using Json = nlohmann::ordered_json;
  const auto amount = [](const Tally& tally) {
    return Json{{"pieces", tally.pieces}, {"bytes", tally.bytes}};
  };
  Json problems = Json::array();
  for (const auto& [path, outcome] : first_problems) {
    problems.push_back({{"path", as_utf8(path)},
                        {"kind", outcome.fate == Fate::kDiffers ? "differing" : "failed"},
                        {"cause", as_utf8(outcome.cause)}});
  }
  const Json json{{"dry_run", dry_run},
                  {"source_pieces", totals.source_pieces},
                  {"dest_pieces", totals.dest_pieces},
                  {"copied", amount(copied)},
                  {"trashed", amount(trashed)},
                  {"differing", amount(differing)},
                  {"failed", amount(failed)},
                  {"problems", problems},
                  {"filter_rounds", totals.filter_rounds},
                  {"overhead_bytes", overhead_bytes}};
  return json.dump(2) + "\n";
}

ExitCode SyncReport::exit_code() const {
  if (differing.pieces > 0) return ExitCode::kDamage;
  return failed.pieces > 0 ? ExitCode::kMissing : ExitCode::kSuccess;
}

}  // namespace piecefs
