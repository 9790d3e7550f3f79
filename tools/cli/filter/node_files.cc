#include "tools/cli/filter/node_files.h"

#include <algorithm>
#include <filesystem>

#include "util/error.h"

namespace piecefs {

File open_node_directory(const std::string& path) {
  // Every node's filter would sweep that one store.
  if (std::filesystem::weakly_canonical(path + "/x").parent_path().filename() == ".control") {
    fail(EINVAL, "{} takes only its own node's filter; write them elsewhere and copy that one",
         path);
  }
  if (!std::filesystem::exists(path)) std::filesystem::create_directories(path);
  return File::open(path, O_RDONLY | O_DIRECTORY);
}

Report write_node_files(const File& directory, const std::vector<FilterFile>& files,
                        bool allow_empty) {
  std::vector<Report> left_out;
  uint64_t bytes = 0;
  double highest_rate = 0;
  for (const FilterFile& file : files) {
    if (!file.shard && !allow_empty && file.filter.fill() == 0) {
      left_out.emplace_back().add("node", file.node).add("reason", "no rows; see --allow-empty");
      continue;
    }
    const std::string content = encode_filter_file(file);
    replace_file(directory, file.node + std::string(kFilterSuffix), content);
    bytes += content.size();
    highest_rate = std::max(highest_rate, file.filter.false_positive_rate());
  }
  Report report;
  report.add("filters", files.size() - left_out.size());
  report.add_size("bytes", bytes)
      .add_share("worst_false_positive_rate", highest_rate)
      .add("left_out", std::move(left_out));
  return report;
}

}  // namespace piecefs
