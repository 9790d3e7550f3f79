// The logs of one table that an import has finished, kept in a file of the store.
#pragma once

#include <set>

#include "util/file.h"

namespace piecefs {

class Bookmarks {
 public:
  Bookmarks(const File& directory, const std::string& name);

  bool contains(uint64_t log) const { return logs_.contains(log); }
  // Durable when it returns.
  void add(uint64_t log);

 private:
  File file_;
  std::set<uint64_t> logs_;
  uint64_t end_ = 0;
};

}  // namespace piecefs
