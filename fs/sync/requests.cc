#include "fs/sync/requests.h"

#include <climits>

#include "util/error.h"

namespace piecefs {

std::vector<std::string_view> piece_path_steps(std::string_view path) {
  if (path.size() > kLongestPathBytes) {
    fail(EINVAL, "a path of {} bytes is over the limit of {}", path.size(), kLongestPathBytes);
  }
  if (path.contains('\0')) fail(EINVAL, "a path has a NUL in it");
  std::vector<std::string_view> steps;
  for (size_t start = 0; start <= path.size(); start += steps.back().size() + 1) {
    const auto step = steps.emplace_back(path.substr(start, path.find('/', start) - start));
    if (step.empty() || step == "." || step == ".." || step.size() > NAME_MAX) {
      fail(EINVAL, "'{}' is not a piece's path", path);
    }
  }
  if (steps.size() < 2) fail(EINVAL, "'{}' is not a piece's path, as it has no namespace", path);
  return steps;
}

}  // namespace piecefs
