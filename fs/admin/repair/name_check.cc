#include "fs/admin/repair/name_check.h"

#include <filesystem>

#include "gc/piece_id.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kAgreeingPerDiffering = 3;
// After so many that differ and fewer that agree, hashing the rest is not worth its time.
constexpr size_t kDifferingToGiveUp = 1000;
constexpr size_t kMostPatterns = 1 << 17;
constexpr size_t kLongestFanOutDigits = 4;

struct SpelledHash {
  Digest hash{};
  uint64_t pattern = 0;
};

// The pattern is the path without the hash, and without directories named by a few of its digits.
std::optional<SpelledHash> spelled_hash(std::string_view path) {
  const size_t slash = path.find('/');
  const std::string below = lower_case(path.substr(slash + 1));
  const auto id = spelled_id(below);
  if (!id) return std::nullopt;
  const std::string digits = to_hex(*id);
  if (!below.contains(digits)) return std::nullopt;  // it is a Storj piece's id
  std::string pattern(path.substr(0, slash));
  for (std::string step : std::filesystem::path(below)) {
    if (const size_t at = step.find(digits); at != std::string::npos) {
      step.replace(at, digits.size(), 1, '\0');
    } else if (step.size() <= kLongestFanOutDigits && digits.contains(step)) {
      step.clear();
    }
    pattern += '/' + step;
  }
  return SpelledHash{*id, checksum(pattern)};
}

}  // namespace

std::optional<Digest> NameCheck::hash_to_try(const LoosePath& file) const {
  const auto spelled = spelled_hash(file.path);
  if (!spelled) return std::nullopt;
  const auto known = by_pattern_.find(spelled->pattern);
  if (known == by_pattern_.end()) {
    return by_pattern_.size() < kMostPatterns ? std::optional(spelled->hash) : std::nullopt;
  }
  const size_t differing = known->second.differing.size();
  const bool is_futile = differing >= kDifferingToGiveUp && differing > known->second.agreeing;
  return is_futile ? std::nullopt : std::optional(spelled->hash);
}

void NameCheck::count(const LoosePath& file, bool agrees) {
  Votes& votes = by_pattern_[spelled_hash(file.path).value().pattern];
  if (agrees) {
    ++votes.agreeing;
  } else {
    votes.differing.push_back(checksum(file.relative()));
  }
}

uint64_t NameCheck::judge() {
  uint64_t agreeing = 0;
  for (const auto& [pattern, votes] : by_pattern_) {
    if (votes.agreeing < kAgreeingPerDiffering * votes.differing.size()) continue;
    agreeing += votes.agreeing;
    suspects_.insert(votes.differing.begin(), votes.differing.end());
  }
  return agreeing;
}

bool NameCheck::is_suspect(const LoosePath& file) const {
  return suspects_.contains(checksum(file.relative()));
}

}  // namespace piecefs
