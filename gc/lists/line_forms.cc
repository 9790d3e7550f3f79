#include "gc/lists/line_forms.h"

#include <algorithm>
#include <array>

#include "gc/lists/words.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

bool is_mode(std::string_view word) {
  return word.size() >= 10 && word.size() <= 11 && has_any(word.substr(0, 1), "-dlhbcps") &&
         made_of(word.substr(1, 9), "-rwxsStT");
}

// sqlite3 wraps values at 60 characters in its column, table, box and markdown modes.
bool has_wrapping_width(std::string_view ruler) {
  constexpr size_t kWrapWidth = 60;
  const size_t padding = ruler.starts_with('-') ? 0 : 2;
  // A crossing of box mode ends in a byte that its line does not have.
  return std::ranges::any_of(split_at(ruler, " +|\x8c\x90\xac"), [&](std::string_view part) {
    const size_t width = std::ranges::count(part, '-') + std::ranges::count(part, '\x80');
    return width == kWrapWidth + padding;
  });
}

}  // namespace

bool is_ruler(std::string_view line) {
  return line.size() > 1 && made_of(line, "-+|= ─┌┬┐├┼┤└┴┘") && (has(line, "--") || has(line, "─"));
}

bool is_row_count(std::string_view line) {
  return line.starts_with('(') && (line.ends_with(" rows)") || line.ends_with(" row)")) &&
         is_number(line.substr(1, line.find(' ') - 1));
}

bool looks_like_header(std::string_view line) {
  constexpr std::array<std::string_view, 15> kNames{
      "piece",    "pieces", "piece_id", "piece id", "pieceid", "id",     "name",    "path",
      "filename", "file",   "hash",     "digest",   "key",     "encode", "?column?"};
  std::string lower = lower_case(line);
  std::erase(lower, '"');
  return std::ranges::any_of(split_at(lower, ",;|\t"), [&](std::string_view column) {
    return std::ranges::count(kNames, trim(column)) != 0 || trim(column).starts_with("hex(");
  });
}

bool is_decoration(std::string_view line) {
  const bool total = line.starts_with("total ") && made_of(line.substr(6), "0123456789.,KMGT");
  return total || is_ruler(line) || is_row_count(line) || line.starts_with('#') ||
         line.starts_with("-[ RECORD ") || line.starts_with("sep=") || line == "\\." ||
         made_of(line, ",;|\"[]\t ");
}

std::optional<LongListing> long_listing(std::string_view line) {
  if (!has(line, " ")) return std::nullopt;
  const std::vector<std::string_view> words = words_of(line);
  // The inode and the block count may come first.
  const auto mode = std::ranges::find_if_not(
      words, [](std::string_view word) { return made_of(word, "0123456789.KMG"); });
  if (words.end() - mode < 5 || !is_mode(*mode)) return std::nullopt;
  const auto ends_date = [&](auto word) {
    // Sooner in the line, four digits are a size.
    return has(*word, ":") ||
           (word > mode + 4 && word->size() == 4 && is_number(*word) && word[-1].size() <= 2);
  };
  auto date = mode + 3;
  while (date + 1 < words.end() && !ends_date(date)) ++date;
  // --full-time puts a zone after the fraction of a second.
  if (date + 2 < words.end() && has(*date, ".") && has_any(date[1].substr(0, 1), "+-")) ++date;
  const auto name = std::min(date + 1, words.end() - 1);
  // find starts with two numbers; tar has a slash in the owner, and rsync in the date.
  const bool is_from_walk = mode - words.begin() == 2 || has({mode->end(), name->begin()}, "/");
  return LongListing{mode->starts_with('d'), is_from_walk, {name->begin(), line.end()}};
}

std::optional<std::string_view> checksummed_name(std::string_view line) {
  const size_t space = line.find(' ');
  if (space == std::string_view::npos || space < 32 || line.size() < space + 3 ||
      !has_any(line.substr(space + 1, 1), " *") ||
      !made_of(line.substr(0, space), "\\0123456789abcdef")) {
    return std::nullopt;
  }
  return line.substr(space + 2);
}

void check_line_form(std::string_view line) {
  if (!has(line, " ") && !is_ruler(line)) return;
  for (const std::string_view start :
       {"find: ", "ls: ", "sha256sum: ", "psql: ", "ERROR: ", "Error: ", "Parse error "}) {
    if (line.starts_with(start)) {
      fail(EINVAL, "{} is an error message, so the list may be incomplete", excerpt(line));
    }
  }
  for (const std::string_view start : {"├── ", "└── ", "|-- ", "`-- "}) {
    if (line.starts_with(start)) fail(EINVAL, "tree does not print whole paths; use find");
  }
  if (is_ruler(line) && !line.starts_with("└") && has_wrapping_width(line)) {
    fail(EINVAL,
         "a column is 60 characters wide, where sqlite3 breaks longer values; use sqlite3 -list "
         "or psql -At");
  }
}

}  // namespace piecefs
