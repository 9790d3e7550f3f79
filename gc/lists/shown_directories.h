// A listing that shows a directory but not what is in it would lose every piece there.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace piecefs {

// Takes names as the listing prints them. Its memory grows with the directories, not the entries.
class ShownDirectories {
 public:
  bool empty() const { return shown_.empty(); }

  // A heading of ls. If it is certain to be one, the names that follow are in it.
  void add_heading(std::string_view heading, bool is_certain);
  // `is_from_walk`: the line looks like find's, tar's or rsync's, which descend by themselves.
  void add_directory(std::string_view name, uint64_t line_number, bool is_from_walk);
  void add_entry(std::string_view name);

  // The first line that shows a directory whose content may be missing.
  std::optional<uint64_t> first_unlisted_line() const;

 private:
  struct Shown {
    uint64_t line_number = 0;
    bool is_from_walk = false;
  };

  void list_parent_of(const std::string& path);

  // A path here has a slash before each name, so the listing's own directory is "".
  std::map<std::string, Shown> shown_;
  std::set<std::string> listed_;
  std::optional<std::string> heading_;
  ptrdiff_t greatest_depth_ = 0;
};

}  // namespace piecefs
