// A filter file while a client writes it. It is refused as soon as its first bytes or its size show
// that it cannot be used.
//
// A refusal discards the content, and is thrown again by every later use: what came before or after
// must not be judged as if it were the whole file.
#pragma once

#include "fs/tree/control/spool.h"
#include "util/mapped_file.h"

namespace piecefs {

// Not thread-safe.
class IncomingFilter {
 public:
  explicit IncomingFilter(Store& store) : spool_(std::in_place, store) {}

  uint64_t size() const { return spool_ ? spool_->size() : 0; }
  size_t read(uint64_t offset, std::span<char> buffer);
  void write(uint64_t offset, std::string_view bytes);
  void resize(uint64_t size);
  // Valid until the next change.
  MappedFile map();

 private:
  Spool& spool();
  void refuse_on_failure(const std::function<void()>& change);
  void check_head();

  std::optional<Spool> spool_;    // until it is refused
  std::optional<Error> refusal_;  // from then on
  // Written in one run from the start. Beyond that may be a hole, or an earlier filter.
  uint64_t fresh_bytes_ = 0;
  std::optional<uint64_t> most_bytes_;  // by what the head says
};

}  // namespace piecefs
