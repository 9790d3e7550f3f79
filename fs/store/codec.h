// Rows of the index are their fields in order: integers as varints, text after its length.
// A struct takes part by naming its fields once, in `void fields(auto& visit)`.
#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <type_traits>

#include "gc/sweep/findings.h"
#include "util/clock.h"

namespace piecefs {

void append_varint(std::string& bytes, uint64_t number);

template <typename Value>
concept Integral = std::is_integral_v<Value> || std::is_enum_v<Value>;

class Encoder {
 public:
  static constexpr bool kFillsIn = false;

  explicit Encoder(std::string& bytes) : bytes_(bytes) {}

  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  // For a row's last field, which takes no room while it is unset.
  void unless_at_end(const auto& optional) {
    if (optional) put(*optional);
  }
  // For a row's last fields, which an earlier format lacks.
  void if_present(const auto& value) { put(value); }

 private:
  void put(Integral auto value) { append_varint(bytes_, static_cast<uint64_t>(value)); }
  void put(double value) { put(std::bit_cast<uint64_t>(value)); }
  void put(Duration value) { put(value.count() << 1 ^ value.count() >> 63); }
  void put(Time value) { put(to_nanos(value)); }
  void put(const Tally& value) { (*this)(value.pieces, value.bytes); }
  void put(std::string_view text) {
    put(text.size());
    bytes_ += text;
  }
  template <typename Struct>
  auto put(const Struct& value) -> decltype(std::declval<Struct&>().fields(*this)) {
    const_cast<Struct&>(value).fields(*this);
  }

  std::string& bytes_;
};

// Bytes that end too soon are damage, and throw EIO.
class Decoder {
 public:
  static constexpr bool kFillsIn = true;

  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  void unless_at_end(auto& optional) {
    if (!rest_.empty()) get(optional.emplace());
  }
  void if_present(auto& value) {
    if (!rest_.empty()) get(value);
  }
  uint64_t varint();
  std::string_view take(uint64_t count);
  std::string_view rest() const { return rest_; }

 private:
  template <Integral Value>
  void get(Value& value) {
    value = static_cast<Value>(varint());
  }
  void get(double& value) { value = std::bit_cast<double>(varint()); }
  void get(Duration& value) {
    const uint64_t zigzag = varint();
    value = Duration(static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1)));
  }
  void get(Time& value) { value = from_nanos(static_cast<int64_t>(varint())); }
  void get(Tally& value) { (*this)(value.pieces, value.bytes); }
  void get(std::string_view& text) { text = take(varint()); }
  void get(std::string& text) { text = take(varint()); }
  template <typename Struct>
  auto get(Struct& value) -> decltype(value.fields(*this)) {
    value.fields(*this);
  }

  std::string_view rest_;
};

template <typename... Values>
std::string encode(const Values&... values) {
  std::string bytes;
  Encoder{bytes}(values...);
  return bytes;
}

template <typename Value>
Value decode(std::string_view bytes) {
  Value value{};
  Decoder{bytes}(value);
  return value;
}

}  // namespace piecefs
