#include "fs/admin/import/log_hint.h"

#include "fs/admin/import/hex_number.h"
#include "util/error.h"

namespace piecefs {

LogHint parse_log_hint(std::string_view text) {
  LogHint hint;
  for (uint64_t line_number = 1; !text.empty(); ++line_number) {
    const size_t length = text.find('\n');
    if (length == std::string_view::npos) fail(EINVAL, "line {} is cut short", line_number);
    const std::string_view line = text.substr(0, length);
    text.remove_prefix(length + 1);

    if (const auto writable = number_after("writable: ", line)) {
      hint.writable.insert(*writable);
    } else if (const auto largest = number_after("largest: ", line)) {
      if (hint.largest) fail(EINVAL, "line {} repeats `largest`", line_number);
      hint.largest = largest;
    } else {
      fail(EINVAL, "line {} is neither `largest: HEX` nor `writable: HEX`", line_number);
    }
  }
  if (!hint.largest) fail(EINVAL, "it has no line `largest: HEX`");
  return hint;
}

}  // namespace piecefs
