#include "gc/coordinator/combine.h"

#include <filesystem>
#include <map>

#include "gc/coordinator/files.h"
#include "gc/filter/merge.h"
#include "util/error.h"

namespace piecefs {

FilterFile combine_files(const CombineRequest& request) {
  const Output output(request.output);
  FilterFile merged = merge_filter_files(request.inputs);
  request.stamp.check_not_empty(merged.filter.fill() > 0, "the input");
  output.write(encode_filter_file(merged));
  return merged;
}

NodeFiles combine_directories(const CombineRequest& request) {
  std::map<std::string, std::vector<std::string>> paths_by_name;
  for (const std::string& input : request.inputs) {
    for (const DirectoryEntry& entry : File::open(input, O_RDONLY | O_DIRECTORY).list()) {
      if (!entry.name.ends_with(kFilterSuffix)) continue;
      paths_by_name[entry.name].push_back(std::filesystem::path(input) / entry.name);
    }
  }
  if (paths_by_name.empty()) fail(ENOENT, "{} holds no NODE.filter", request.inputs.front());
  std::vector<FilterFile> merged;
  for (const auto& [name, paths] : paths_by_name) {
    merged.push_back(merge_filter_files(paths));
    if (merged.back().node + std::string(kFilterSuffix) != name) {
      fail(EINVAL, "{} is not what filter build --by-node wrote under that name", paths.front());
    }
  }
  return write_node_files(open_node_directory(request.output), merged, request.stamp.allow_empty);
}

}  // namespace piecefs
