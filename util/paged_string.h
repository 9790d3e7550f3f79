// A string that may grow large, and then has pages of its own.
//
// Those go back to the kernel when it is freed. malloc would keep blocks of up to 32 MiB, some for
// each thread, and a few filters in a row would use up a small machine.
#pragma once

#include <string>

namespace piecefs {

void* allocate_paged(size_t bytes);
void free_paged(void* start, size_t bytes);

template <typename Value>
struct PagedAllocator {
  using value_type = Value;

  Value* allocate(size_t count) {
    return static_cast<Value*>(allocate_paged(count * sizeof(Value)));
  }
  void deallocate(Value* start, size_t count) { free_paged(start, count * sizeof(Value)); }
  bool operator==(const PagedAllocator&) const = default;
};

using PagedString = std::basic_string<char, std::char_traits<char>, PagedAllocator<char>>;

}  // namespace piecefs
