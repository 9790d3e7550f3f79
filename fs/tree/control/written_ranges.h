// Which bytes of a file have been written, in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace piecefs {

// Not thread-safe. Of too many separate ranges the last are forgotten, and count as not written.
class WrittenRanges {
 public:
  static constexpr size_t kMostRanges = 256;

  // Where the first byte is that has not been written.
  uint64_t first_gap() const {
    const auto first = end_by_start_.find(0);
    return first != end_by_start_.end() ? first->second : 0;
  }

  bool overlaps(uint64_t start, uint64_t end) const {
    const auto next = end_by_start_.lower_bound(end);
    return next != end_by_start_.begin() && std::prev(next)->second > start;
  }

  void add(uint64_t start, uint64_t end) {
    auto next = end_by_start_.upper_bound(end);
    while (next != end_by_start_.begin() && std::prev(next)->second >= start) {
      const auto touched = end_by_start_.extract(std::prev(next));
      start = std::min(start, touched.key());
      end = std::max(end, touched.mapped());
    }
    end_by_start_[start] = end;
    if (end_by_start_.size() > kMostRanges) end_by_start_.erase(std::prev(end_by_start_.end()));
  }

  void truncate(uint64_t size) {
    end_by_start_.erase(end_by_start_.lower_bound(size), end_by_start_.end());
    if (end_by_start_.empty()) return;
    uint64_t& last_end = end_by_start_.rbegin()->second;
    last_end = std::min(last_end, size);
  }

 private:
  std::map<uint64_t, uint64_t> end_by_start_;  // no two touch
};

}  // namespace piecefs
