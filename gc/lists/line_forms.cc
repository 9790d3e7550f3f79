#include "gc/lists/line_forms.h"

#include <algorithm>
#include <array>

#include "gc/lists/words.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr size_t kShortestChecksum = 32;

bool starts_with_any(std::string_view line, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return !line.empty() && line.front() == start.front() && line.starts_with(start);
  });
}

std::vector<size_t> column_widths(std::string_view ruler) {
  std::vector<size_t> widths;
  // Each crossing of a box ends in a byte that its line, which ends in \x80, does not have.
  for (const std::string_view part : split_at(ruler, " +|\xac\xb4\xbc")) {
    const size_t width = std::ranges::count(part, '-') + std::ranges::count(part, '\x80');
    if (width > 0) widths.push_back(width);
  }
  return widths;
}

// sqlite3 wraps values at 60 characters in its column, table, box and markdown modes.
bool has_wrapping_width(std::string_view ruler) {
  constexpr size_t kWrapWidth = 60;
  const size_t padding = ruler.starts_with('-') ? 0 : 2;
  return std::ranges::count(column_widths(ruler), kWrapWidth + padding) != 0;
}

bool is_size(std::string_view word) {
  return is_number(word.substr(0, 1)) && made_of(word, "0123456789.,KMGT");
}

bool is_long_listing(std::string_view line) {
  std::string_view word = line.substr(0, line.find(' '));
  // The inode and the block count may come first.
  while (is_size(word)) {
    line = trim(line.substr(word.size()));
    word = line.substr(0, line.find(' '));
  }
  const bool is_mode = (word.size() == 10 || word.size() == 11) &&
                       made_of(word.substr(1, 9), "-rwxsStT") &&
                       made_of(word.substr(0, 1), "-dlhbcps");
  return is_mode && words_of(line).size() >= 5;
}

// "HASH  name", "HASH *name" or "SHA256 (name) = HASH".
bool is_checksum_line(std::string_view line) {
  if (line.size() < kShortestChecksum) return false;
  const auto is_checksum = [](std::string_view word) {
    return word.size() >= kShortestChecksum && made_of(word, kHexDigits);
  };
  // A backslash in front says that the name has escapes.
  if (line.starts_with('\\')) line.remove_prefix(1);
  const size_t space = line.find(' ');
  if (space == std::string_view::npos) return false;
  if (starts_with_any(line.substr(space), {"  ", " *"})) return is_checksum(line.substr(0, space));
  return line.contains(") = ") && is_checksum(line.substr(line.rfind(' ') + 1));
}

}  // namespace

bool is_ruler(std::string_view line) {
  return line.size() > 1 && made_of(line, "-+|= ─┌┬┐├┼┤└┴┘") &&
         (line.contains("--") || line.contains("─"));
}

bool is_row_count(std::string_view line) {
  return line.starts_with('(') && (line.ends_with(" rows)") || line.ends_with(" row)")) &&
         is_number(line.substr(1, line.find(' ') - 1));
}

bool is_decoration(std::string_view line) {
  // A name may start with #, but a comment has a space after it.
  const bool is_comment = made_of(line.substr(0, line.find(' ')), "#");
  const bool is_separator_hint = line.starts_with("sep=") && line.size() <= 5;
  return is_comment || is_separator_hint || is_ruler(line) || is_row_count(line) || line == "\\." ||
         line == "```" || made_of(line, ",;|\"[]\t ");
}

std::string_view without_borders(std::string_view line) {
  for (const std::string_view border : {"|", "│"}) {
    if (line.size() > 2 * border.size() && line.starts_with(border) && line.ends_with(border)) {
      return trim(line.substr(border.size(), line.size() - 2 * border.size()));
    }
  }
  return line;
}

std::string column_key(std::string_view name) {
  std::string key = lower_case(trim(name));
  std::erase_if(key, [](char letter) { return std::string_view(" _-\"'").contains(letter); });
  return key;
}

bool is_column_name(std::string_view line) {
  constexpr std::array<std::string_view, 17> kNames{
      "piece", "pieces", "pieceid", "id",     "oid", "name", "path",   "filename", "filepath",
      "file",  "hash",   "digest",  "sha256", "key", "blob", "encode", "?column?"};
  constexpr std::array<std::string_view, 6> kEndings{"_id",  "_name", "_path",
                                                     "_key", "_hash", "_digest"};
  const std::string key = column_key(line);
  if (std::ranges::count(kNames, key) != 0 || key.starts_with("hex(")) return true;
  std::string name = lower_case(trim(line));
  std::erase(name, '"');
  return made_of(name, "abcdefghijklmnopqrstuvwxyz_") &&
         std::ranges::any_of(kEndings, [&](std::string_view end) { return name.ends_with(end); });
}

bool is_header_of_several_columns(std::string_view line) {
  const std::vector<std::string_view> cells = split_at(line, ",;|\t");
  // "file, final.pdf" is a name.
  return cells.size() > 1 && !has_any(line, "./") && std::ranges::any_of(cells, is_column_name);
}

bool is_ruler_of_several_columns(std::string_view line) {
  return is_ruler(line) && column_widths(line).size() > 1;
}

std::optional<std::string_view> listing_programs(std::string_view line) {
  if (is_long_listing(line)) return "ls -l, find -ls, tar tv or rsync";
  if (is_checksum_line(line)) return "sha256sum or the like";
  if (line.contains("\t") && is_size(line.substr(0, line.find('\t')))) return "du, or a table";
  if (starts_with_any(line, {"├── ", "└── ", "|-- ", "`-- "})) return "tree";
  return std::nullopt;
}

void check_line_form(std::string_view line) {
  if (starts_with_any(line, {"find: ", "ls: ", "psql: ", "ERROR: ", "Error: ", "Parse error "})) {
    fail(EINVAL, "{} is an error message, so the list may be incomplete", excerpt(line));
  }
  if (line.starts_with("-[ RECORD ")) fail(EINVAL, "this is psql's expanded form; use psql -At");
  if (is_ruler(line) && has_wrapping_width(line)) {
    fail(EINVAL,
         "a column is 60 characters wide, where sqlite3 breaks longer values; use sqlite3 -list "
         "or psql -At");
  }
}

}  // namespace piecefs
