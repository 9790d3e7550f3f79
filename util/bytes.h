// Integers in byte strings. Bytes travel as std::string and std::string_view throughout.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace piecefs {

static_assert(std::endian::native == std::endian::little, "the formats are little-endian");

template <typename Value>
Value load(const void* bytes) {
  Value value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename Value>
std::string_view bytes_of(const Value& value) {
  static_assert(std::has_unique_object_representations_v<Value>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Big-endian, so that keys sort as their numbers do.
inline std::string sortable(uint64_t number) {
  return std::string(bytes_of(std::byteswap(number)));
}
inline uint64_t load_sortable(const char* bytes) { return std::byteswap(load<uint64_t>(bytes)); }

}  // namespace piecefs
