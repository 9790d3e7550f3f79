// A filter file while a client writes it. It is refused as soon as its first bytes or its size show
// that it cannot be used.
//
// A refusal discards the content, and is thrown again by every later use: what came before or after
// must not be judged as if it were the whole file.
#pragma once

#include "fs/tree/control/spool.h"
#include "fs/tree/control/written_ranges.h"
#include "gc/filter/filter_file.h"

namespace piecefs {

// Not thread-safe.
class IncomingFilter {
 public:
  explicit IncomingFilter(Store& store) : spool_(std::in_place, store) {}

  uint64_t size() const { return spool_ ? spool_->size() : 0; }
  size_t read(uint64_t offset, std::span<char> buffer);
  void write(uint64_t offset, std::string_view bytes);
  void resize(uint64_t size);
  // Starts with the content of an earlier filter, none of which counts as written.
  void start_from(const File& earlier);
  // Makes what is there an earlier filter.
  void forget_writes();
  // Waits up to `patience` for memory. A failure here discards nothing, as the rest may yet come.
  LoadedFilter load(const std::string& name, Duration patience);

 private:
  Spool& spool();
  void refuse_on_failure(const std::function<void()>& change);
  void check_head();

  std::optional<Spool> spool_;    // until it is refused
  std::optional<Error> refusal_;  // from then on
  WrittenRanges written_;         // the rest is holes, or an earlier filter
  bool written_twice_ = false;
  std::optional<uint64_t> most_bytes_;  // by what the head says
};

}  // namespace piecefs
