#include "fs/tree/control/incoming_filter.h"

#include "gc/filter/filter_file.h"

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
  return spool().file().read_at(offset, buffer);
}

void IncomingFilter::write(uint64_t offset, std::string_view bytes) {
  refuse_on_failure([&] {
    const uint64_t end = offset + bytes.size();
    check_filter_size(end);
    spool().write(offset, bytes);
    if (offset < kFilterHeadBytes) {
      most_bytes_.reset();
      fresh_bytes_ = offset <= fresh_bytes_ ? end : fresh_bytes_;
      if (fresh_bytes_ >= kFilterHeadBytes) check_head();
    }
    if (most_bytes_) check_filter_size(end, *most_bytes_);
  });
}

void IncomingFilter::resize(uint64_t size) {
  refuse_on_failure([&] {
    check_filter_size(size);
    spool().resize(size);
    fresh_bytes_ = std::min(fresh_bytes_, size);
  });
}

void IncomingFilter::check_head() {
  std::string head(kFilterHeadBytes, '\0');
  read(0, head);
  const uint64_t most_bytes = check_filter_head(head);
  MemoryLease::check_possible(most_bytes);
  most_bytes_ = most_bytes;
}

MappedFile IncomingFilter::map() { return MappedFile(spool().file()); }

}  // namespace piecefs
