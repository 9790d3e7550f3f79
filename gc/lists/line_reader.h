// Cuts a file or a pipe into lines, in constant memory. Lines end in LF, or in NUL or CR where the
// start of the input shows that. Input with a UTF-16 byte-order mark comes out as UTF-8.
#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gc/lists/words.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {

constexpr size_t kMaxLineBytes = 16 * kKiB;

class LineReader {
 public:
  // Starts at the current position of `input`, which must outlive the reader. EINVAL if it is
  // compressed.
  explicit LineReader(const File& input);

  // The next line without its terminator. Where only some lines end in CRLF, the CR may be part of
  // a name, and is left on.
  std::optional<std::string_view> next() {
    if (must_refill()) refill();
    if (rest_.empty()) return std::nullopt;
    const std::string_view line = peek();
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++line_number_;
    if (line.size() > kMaxLineBytes) refuse_long_line();
    return is_crlf_ ? without_cr(line) : line;
  }
  // The line that next() will return, with any CR.
  std::string_view peek() const { return rest_.substr(0, rest_.find(terminator_)); }
  // The text after the current line: at least two lines of it, if the input has them.
  std::string_view upcoming() const { return rest_; }
  char terminator() const { return terminator_; }
  // Whether next() will start a new block of lines. That overwrites the block before the current
  // one.
  bool must_refill() const { return rest_.size() < kLookAheadBytes && !exhausted_; }

  uint64_t line_number() const { return line_number_; }
  // About how much of the input the lines so far have taken.
  uint64_t consumed_bytes() const;

  // Throws EINVAL, naming the input, the current line and `cause`.
  [[noreturn]] void refuse(std::string_view cause) const;
  // Runs `action`, and turns its Error into a refusal of the current line.
  template <typename Action>
  void blame(Action action) const {
    try {
      action();
    } catch (const Error& error) {
      refuse(error.what());
    }
  }

 private:
  static constexpr size_t kLookAheadBytes = 2 * (kMaxLineBytes + 1);

  void refill();
  size_t read_into(std::span<char> space);
  size_t convert_into(std::span<char> space);
  void choose_terminator();
  [[noreturn]] void refuse_long_line() const;

  const File& input_;
  std::string buffer_;
  std::string previous_buffer_;
  std::string_view rest_;  // the part of buffer_ that has not been returned
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unconverted_;
  char terminator_ = '\n';
  bool is_crlf_ = false;
  bool exhausted_ = false;
  uint64_t read_bytes_ = 0;
  uint64_t line_number_ = 0;
};

}  // namespace piecefs
