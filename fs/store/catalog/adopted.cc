#include "fs/store/catalog/adopted.h"

#include <cstdio>

#include "fs/store/catalog/spelling.h"
#include "fs/store/catalog/timeline.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {

uint64_t home_slot(std::string_view day) {
  std::string digits(day);
  std::erase(digits, '-');
  return day.empty() ? kAdoptedSlot : std::stoull(digits);
}

std::optional<std::string> day_of_slot(std::string name) {
  if (name.size() != std::string_view("YYYYMMDD").size()) return std::nullopt;
  name.insert(6, "-").insert(4, "-");
  return is_day(name) ? std::optional(name) : std::nullopt;
}

bool is_storj_piece(std::string_view path) {
  const auto [prefix, leaf] = split_path(path.substr(path.find('/') + 1));
  const Spelling spelling = read_spelling(leaf).spelling;
  return prefix.size() == 2 && (spelling == Spelling::kStorj || spelling == Spelling::kStorjBare);
}

Time upload_time_from(Time mtime) { return std::max(mtime, Corrections::kEarliestPlausible); }

}  // namespace piecefs
