#include "gc/lists/shown_directories.h"

#include <algorithm>

#include "gc/lists/quoting.h"
#include "gc/lists/readings.h"
#include "gc/lists/words.h"

namespace piecefs {
namespace {

// ls quotes a directory in one way as a name and in another as a heading.
std::string comparable_path(std::string_view printed) {
  if (printed.ends_with('/')) printed.remove_suffix(1);
  std::string plain = unescape(cell_readings(printed).front());
  std::erase_if(plain, [](char letter) { return letter == '\'' || letter == '"'; });
  std::string path;
  for (const std::string_view name : split_at(plain, "/")) {
    if (!name.empty() && name != ".") path.append("/").append(trim(name));
  }
  return path;
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

ptrdiff_t depth_of(const std::string& path) { return std::ranges::count(path, '/'); }

}  // namespace

void ShownDirectories::add_heading(std::string_view heading, bool is_certain) {
  const std::string path = comparable_path(heading);
  listed_.insert(path);
  if (is_certain) heading_ = path;
}

void ShownDirectories::add_directory(std::string_view name, uint64_t line_number,
                                     bool is_from_walk) {
  std::string path = comparable_path(name);
  // Below a heading, ls prints no slash but the one of -F.
  const bool is_below_heading = heading_ && !has(name.substr(0, name.size() - 1), "/");
  if (is_below_heading) path.insert(0, *heading_);
  if (path.empty() || path.ends_with("/..")) {
    listed_.insert(path);
  } else {
    list_parent_of(path);
  }
  shown_.try_emplace(path, Shown{line_number, is_from_walk && !is_below_heading});
}

void ShownDirectories::add_entry(std::string_view name) {
  if (has(name, "/")) list_parent_of(comparable_path(name));
}

void ShownDirectories::list_parent_of(const std::string& path) {
  listed_.insert(parent_of(path));
  greatest_depth_ = std::max(greatest_depth_, depth_of(path));
}

std::optional<uint64_t> ShownDirectories::first_unlisted_line() const {
  std::optional<uint64_t> first;
  for (const auto& [path, shown] : shown_) {
    // A walk prints nothing for an empty directory, but nor does it at the level of its -maxdepth.
    const bool is_empty =
        shown.is_from_walk && shown_.contains(parent_of(path)) && depth_of(path) < greatest_depth_;
    if (is_empty || listed_.contains(path)) continue;
    first = std::min(first.value_or(shown.line_number), shown.line_number);
  }
  return first;
}

}  // namespace piecefs
