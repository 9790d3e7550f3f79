// Sorts more rows than fit in memory: sorted runs go to a nameless file, and are then merged.
#pragma once

#include <functional>

#include "fs/store/index/database.h"

namespace piecefs {

class RowSorter {
 public:
  static constexpr size_t kRunRows = 131072;

  explicit RowSorter(const File& directory, size_t run_rows = kRunRows);

  // A row has at most 4,000 bytes.
  void add(std::string key, std::string value);
  // Visits every row in order of key, once. The file's space comes back as it goes.
  void drain(const std::function<void(const Row&)>& visit);

 private:
  class RunReader;
  void write_run();

  const size_t run_rows_;
  const File file_;
  std::vector<std::pair<std::string, std::string>> rows_;
  std::vector<uint64_t> bounds_{0};  // of the runs in the file
};

}  // namespace piecefs
