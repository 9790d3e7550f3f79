#include "gc/coordinator/coverage.h"

#include "gc/coordinator/files.h"

namespace piecefs {

Coverage check_coverage(const std::string& filter, const std::string& list, ListFormat format,
                        const std::function<void(const ListEntry&)>& on_missing) {
  const FilterFile file = read_filter_file(filter);
  if (format.namespace_name.empty()) format.namespace_name = file.namespace_name;
  Coverage coverage;
  std::vector<uint8_t> found;
  read_keep_list(open_list(list), format, [&](const ListBatch& batch) {
    found.resize(batch.ids.size());
    file.filter.probe(batch.ids, found);
    coverage.entries += found.size();
    for (size_t i = 0; i < found.size(); ++i) {
      if (found[i] != 0) continue;
      ++coverage.missing;
      on_missing(batch.entries[i]);
    }
  });
  return coverage;
}

}  // namespace piecefs
