#include "gc/sweep/glob.h"

#include <fnmatch.h>

#include "gc/lists/words.h"
#include "util/error.h"

namespace piecefs {
namespace {

constexpr const char* kAnyDirectories = "**";
constexpr size_t kLongestPatternBytes = 1000;

void refuse_misleading(std::string_view pattern) {
  if (pattern.size() > kLongestPatternBytes) {
    fail(EINVAL, "{} is longer than the limit of {} bytes", excerpt(pattern), kLongestPatternBytes);
  }
  if (pattern.starts_with('/') || pattern.starts_with("~/") || pattern.contains("../")) {
    fail(EINVAL, "{} must be a path below the namespace, such as thumbs/**", excerpt(pattern));
  }
  if (pattern.starts_with('!')) {
    fail(EINVAL, "{} cannot make an exception; for a name with a ! in front, write \\!",
         excerpt(pattern));
  }
  for (size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    const bool is_list =
        pattern[at] == '{' || pattern[at] == ',' || pattern.substr(at).starts_with("* ");
    if (!is_list) continue;
    fail(EINVAL,
         "{} looks like several patterns; give keep= once for each, or put a backslash before a "
         "comma, brace or space that is part of a name",
         excerpt(pattern));
  }
}

}  // namespace

Glob::Glob(std::string_view pattern) : pattern_(pattern) {
  refuse_misleading(pattern);
  if (pattern.ends_with('/')) pattern.remove_suffix(1);
  if (!pattern.contains("/")) steps_.emplace_back(kAnyDirectories);
  for (const std::string_view step : split_at(pattern, "/")) {
    if (step.empty() || step == ".") continue;
    if (step.starts_with(kAnyDirectories) && step != kAnyDirectories) {
      steps_.emplace_back(kAnyDirectories);
    }
    steps_.emplace_back(step);
  }
}

bool Glob::matches(std::string_view path) const {
  const std::vector<std::string_view> names = split_at(path, "/");
  // By how many names the steps so far can have taken.
  std::vector<bool> reached(names.size() + 1);
  reached.front() = true;
  for (const std::string& step : steps_) {
    if (step == kAnyDirectories) {
      std::fill(std::find(reached.begin(), reached.end(), true), reached.end(), true);
      continue;
    }
    for (size_t taken = names.size(); taken > 0; --taken) {
      reached[taken] = reached[taken - 1] &&
                       fnmatch(step.c_str(), std::string(names[taken - 1]).c_str(), 0) == 0;
    }
    reached.front() = false;
  }
  return std::find(reached.begin(), reached.end(), true) != reached.end();
}

}  // namespace piecefs
