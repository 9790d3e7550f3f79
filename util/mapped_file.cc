#include "util/mapped_file.h"

#include <sys/mman.h>

#include "util/error.h"

namespace piecefs {

MappedFile::MappedFile(const File& file) : size_(file ? file.size() : 0) {
  if (size_ == 0) return;
  // Private, since a FUSE filesystem that bypasses the page cache refuses a shared mapping.
  start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  check(start_ == MAP_FAILED ? -1 : 0, "cannot map {}", file.name());
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(start_, size_);
}

}  // namespace piecefs
