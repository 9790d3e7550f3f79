// A pattern of paths below a namespace, read as .gitignore reads one.
//
// `*`, `?` and `[...]` stay within a name, and `**` crosses directories. A pattern without a slash
// before its end matches at any depth, and one that matches a directory matches all below it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace piecefs {

class Glob {
 public:
  // EINVAL for a pattern that would not match what it seems to.
  explicit Glob(std::string_view pattern);

  const std::string& pattern() const { return pattern_; }
  bool matches(std::string_view path) const;

 private:
  std::string pattern_;
  std::vector<std::string> steps_;
};

}  // namespace piecefs
