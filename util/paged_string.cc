#include "util/paged_string.h"

#include <sys/mman.h>

#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

}  // namespace

void* allocate_paged(size_t bytes) {
  if (bytes < kHugePageBytes) return ::operator new(bytes);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail(ENOMEM, "the system refuses {} of memory", format_size(bytes));
  // With small pages, nearly every probe of a large table also misses the TLB. This is only advice.
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

void free_paged(void* start, size_t bytes) {
  if (bytes < kHugePageBytes) return ::operator delete(start);
  munmap(start, bytes);
}

}  // namespace piecefs
