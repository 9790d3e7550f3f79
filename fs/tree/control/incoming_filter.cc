#include "fs/tree/control/incoming_filter.h"

namespace piecefs {

Spool& IncomingFilter::spool() {
  if (spool_) return *spool_;
  throw Error(refusal_.value());
}

void IncomingFilter::refuse_on_failure(const std::function<void()>& change) {
  try {
    change();
  } catch (const Error& error) {
    refusal_ = error;
    spool_.reset();
    throw;
  }
}

size_t IncomingFilter::read(uint64_t offset, std::span<char> buffer) {
  return spool().read(offset, buffer);
}

void IncomingFilter::write(uint64_t offset, std::string_view bytes) {
  refuse_on_failure([&] {
    const uint64_t end = offset + bytes.size();
    check_filter_size(end);
    spool().write(offset, bytes);
    if (written_.overlaps(offset, end)) written_twice_ = true;
    written_.add(offset, end);
    if (offset < kFilterHeadBytes && written_.first_gap() >= kFilterHeadBytes) check_head();
    if (most_bytes_) check_filter_size(end, *most_bytes_);
  });
}

void IncomingFilter::resize(uint64_t size) {
  refuse_on_failure([&] {
    check_filter_size(size);
    spool().resize(size);
    written_.truncate(size);
    if (size < kFilterHeadBytes) most_bytes_.reset();
  });
}

void IncomingFilter::check_head() {
  std::string head(kFilterHeadBytes, '\0');
  read(0, head);
  const uint64_t most_bytes = check_filter_head(head);
  MemoryLease::check_possible(most_bytes);
  most_bytes_ = most_bytes;
}

void IncomingFilter::start_from(const File& earlier) {
  refuse_on_failure([&] {
    copy_in_parts(
        [&](uint64_t offset, std::span<char> part) { return earlier.read_at(offset, part); },
        [&](uint64_t offset, std::string_view part) { spool().write(offset, part); });
  });
}

void IncomingFilter::forget_writes() {
  written_ = {};
  written_twice_ = false;
  most_bytes_.reset();
}

LoadedFilter IncomingFilter::load(const std::string& name, Duration patience) {
  LoadedFilter loaded(spool().load(patience), name);
  if (loaded.file.came_with_hash) return loaded;
  if (written_twice_) {
    fail(EINVAL,
         "it may be a mix of two copies: it has no hash, and some bytes were written twice");
  }
  if (written_.first_gap() < size()) {
    fail(EINVAL,
         "it is incomplete: it has no hash, and byte {} of its {} was not written. If the source "
         "is whole, copy it with `cp --sparse=never` or use `piecefs sweep`",
         written_.first_gap(), size());
  }
  return loaded;
}

}  // namespace piecefs
