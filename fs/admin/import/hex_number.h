#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace piecefs {

// The hexadecimal number after `prefix`, if that is the whole of `text`.
inline std::optional<uint64_t> number_after(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + prefix.size(), end, number, 16);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace piecefs
