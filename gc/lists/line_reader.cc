#include "gc/lists/line_reader.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "gc/lists/compression.h"
#include "util/error.h"

namespace piecefs {
namespace {

// Small enough to stay in the processor's cache between the read and the parse.
constexpr size_t kBufferBytes = 768 * kKiB;
// UTF-16 grows by half at most, so this much of it always fits.
constexpr size_t kUtf16Bytes = kBufferBytes / 2;

bool has_bare_lf(std::string_view text) {
  const auto is_bare = [](char before, char letter) { return letter == '\n' && before != '\r'; };
  return std::ranges::adjacent_find(text, is_bare) != text.end();
}

}  // namespace

LineReader::LineReader(const File& input) : input_(input), buffer_(kBufferBytes, '\0') {
  rest_ = {buffer_.data(), read_into({buffer_.data(), kUtf16Bytes})};
  check_is_not_compressed(input.name(), rest_);
  if (rest_.starts_with("\xff\xfe") || rest_.starts_with("\xfe\xff")) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    check(reinterpret_cast<intptr_t>(converter), "cannot read the UTF-16 in {}", input.name());
    converter_.reset(converter);
    unconverted_ = rest_;
    rest_ = {buffer_.data(), convert_into(buffer_)};
  }
  if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
  choose_terminator();
}

void LineReader::choose_terminator() {
  const size_t nuls = std::ranges::count(rest_, '\0');
  if (nuls == 0) {
    if (!rest_.contains('\n')) terminator_ = '\r';
    is_crlf_ = terminator_ == '\n' && !has_bare_lf(rest_);
    return;
  }
  // Read as NUL-separated, UTF-16 would be a list of one-letter names.
  const bool is_half_nul = 2 * nuls >= rest_.size() && (nuls >= 8 || rest_.front() == '\0');
  const bool has_wide_newline =
      rest_.contains(std::string_view("\n\0", 2)) ||
      (rest_.front() == '\0' && rest_.contains(std::string_view("\0\n", 2)));
  if (is_half_nul || has_wide_newline) {
    line_number_ = 1;
    refuse("this is binary data, or UTF-16 without a byte-order mark; save the list as UTF-8");
  }
  terminator_ = '\0';
}

void LineReader::refill() {
  previous_buffer_.resize(kBufferBytes);
  buffer_.swap(previous_buffer_);
  std::memcpy(buffer_.data(), rest_.data(), rest_.size());
  const std::span<char> space = std::span(buffer_).subspan(rest_.size());
  rest_ = {buffer_.data(), rest_.size() + (converter_ ? convert_into(space) : read_into(space))};
}

size_t LineReader::read_into(std::span<char> space) {
  size_t filled = 0;
  while (filled < space.size() && !exhausted_) {
    const size_t count = check(read(input_.descriptor(), &space[filled], space.size() - filled),
                               "cannot read {}", input_.name());
    exhausted_ = count == 0;
    filled += count;
  }
  read_bytes_ += filled;
  return filled;
}

size_t LineReader::convert_into(std::span<char> space) {
  size_t in_bytes = unconverted_.size();
  unconverted_.resize(kUtf16Bytes);
  in_bytes += read_into(std::span(unconverted_).subspan(in_bytes));
  char* in = unconverted_.data();
  char* out = space.data();
  size_t out_bytes = space.size();
  // EINVAL means that the input stops within a character.
  if (iconv(converter_.get(), &in, &in_bytes, &out, &out_bytes) == SIZE_MAX &&
      (errno != EINVAL || exhausted_)) {
    line_number_ += 1 + std::count(buffer_.data(), out, terminator_);
    refuse("the UTF-16 text is damaged or cut short");
  }
  unconverted_ = std::string(in, in_bytes);
  return space.size() - out_bytes;
}

uint64_t LineReader::consumed_bytes() const {
  return read_bytes_ - std::min(read_bytes_, rest_.size() * (converter_ ? 2 : 1));
}

void LineReader::refuse(std::string_view cause) const {
  fail(EINVAL, "{}, line {}: {}", input_.name(), line_number_, cause);
}

void LineReader::refuse_long_line() const {
  refuse(fmt::format("it is longer than the limit of {} bytes; put each entry on its own line",
                     kMaxLineBytes));
}

}  // namespace piecefs
