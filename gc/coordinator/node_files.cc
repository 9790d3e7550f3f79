#include "gc/coordinator/node_files.h"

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

NodeFiles write_node_files(const File& directory, const std::vector<FilterFile>& files,
                           bool allow_empty) {
  NodeFiles done;
  for (const FilterFile& file : files) {
    if (!file.shard && !allow_empty && file.filter.fill() == 0) {
      done.left_out.push_back(file.node);
      continue;
    }
    const std::string content = encode_filter_file(file);
    replace_file(directory, file.node + std::string(kFilterSuffix), content);
    ++done.written;
    done.bytes += content.size();
    done.worst_false_positive_rate =
        std::max(done.worst_false_positive_rate, file.filter.false_positive_rate());
  }
  return done;
}

}  // namespace piecefs
