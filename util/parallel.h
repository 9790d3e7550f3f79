#pragma once

#include <cstddef>
#include <functional>

namespace piecefs {

size_t core_count();

// Calls `task(index, worker)` for each index below `count`, on all cores. Indexes are handed out
// in order, and `worker` is below core_count(). Rethrows a task's exception.
void parallel_for(size_t count, const std::function<void(size_t index, size_t worker)>& task);

}  // namespace piecefs
