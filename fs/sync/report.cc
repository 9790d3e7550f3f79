#include "fs/sync/report.h"

namespace piecefs {
namespace {

constexpr size_t kMostListedProblems = 1000;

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

}  // namespace piecefs
