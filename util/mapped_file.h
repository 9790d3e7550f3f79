// A whole file as bytes that lie in the page cache, and cost the process no memory of its own.
#pragma once

#include <string_view>

#include "util/file.h"

namespace piecefs {

// The file must not shrink meanwhile.
class MappedFile {
 public:
  // A File that is not open maps as empty.
  explicit MappedFile(const File& file);
  MappedFile(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  const size_t size_;
  void* start_ = nullptr;
};

}  // namespace piecefs
