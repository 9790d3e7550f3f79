#include "util/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace piecefs {

size_t core_count() {
  static const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  return cores;
}

void parallel_for(size_t count, const std::function<void(size_t, size_t)>& task) {
  std::atomic<size_t> next = 0;
  const auto work = [&](size_t worker) {
    for (size_t index = next++; index < count; index = next++) task(index, worker);
  };
  std::vector<std::future<void>> others;
  for (size_t worker = 1; worker < std::min(count, core_count()); ++worker) {
    others.push_back(std::async(std::launch::async, work, worker));
  }
  work(0);
  for (auto& other : others) other.get();
}

}  // namespace piecefs
