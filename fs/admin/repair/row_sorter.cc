#include "fs/admin/repair/row_sorter.h"

#include <algorithm>
#include <deque>
#include <queue>

#include "fs/store/codec.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kRunBufferBytes = 128 * kKiB;
constexpr uint64_t kLongestRowBytes = 4 * kKiB;

}  // namespace

class RowSorter::RunReader {
 public:
  RunReader(const File& file, uint64_t start, uint64_t end) : file_(file), at_(start), end_(end) {}

  // Returns false at the end.
  bool advance() {
    if (rest_.size() < kLongestRowBytes && at_ < end_) refill();
    if (rest_.empty()) return false;
    Decoder decoder(rest_);
    decoder(row.key, row.value);
    rest_ = decoder.rest();
    return true;
  }

  Row row;

 private:
  void refill() {
    const uint64_t count = std::min(kRunBufferBytes, end_ - at_);
    const size_t kept = rest_.size();
    buffer_.erase(0, buffer_.size() - kept).resize(kept + count);
    file_.read_at(at_, std::span(buffer_).subspan(kept));
    // Only saves space, so a filesystem may refuse.
    fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at_, count);
    at_ += count;
    rest_ = buffer_;
  }

  const File& file_;
  uint64_t at_;
  const uint64_t end_;
  std::string buffer_;
  std::string_view rest_;  // of buffer_
};

RowSorter::RowSorter(const File& directory, size_t run_rows)
    : run_rows_(run_rows), file_(directory.open_below("sorting", O_RDWR | O_CREAT | O_TRUNC)) {
  directory.remove("sorting");
}

void RowSorter::add(std::string key, std::string value) {
  rows_.emplace_back(std::move(key), std::move(value));
  if (rows_.size() >= run_rows_) write_run();
}

void RowSorter::write_run() {
  std::ranges::sort(rows_, {}, &std::pair<std::string, std::string>::first);
  std::string run;
  for (const auto& [key, value] : rows_) Encoder{run}(key, value);
  file_.write_at(bounds_.back(), run);
  bounds_.push_back(bounds_.back() + run.size());
  rows_.clear();
}

void RowSorter::drain(const std::function<void(const Row&)>& visit) {
  write_run();
  rows_.shrink_to_fit();
  const auto later = [](const RunReader* left, const RunReader* right) {
    return left->row.key > right->row.key;
  };
  std::deque<RunReader> readers;
  std::priority_queue<RunReader*, std::vector<RunReader*>, decltype(later)> heads(later);
  for (size_t run = 1; run < bounds_.size(); ++run) {
    RunReader& reader = readers.emplace_back(file_, bounds_[run - 1], bounds_[run]);
    if (reader.advance()) heads.push(&reader);
  }
  while (!heads.empty()) {
    RunReader* first = heads.top();
    heads.pop();
    visit(first->row);
    if (first->advance()) heads.push(first);
  }
}

}  // namespace piecefs
