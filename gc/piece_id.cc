#include "gc/piece_id.h"

#include <algorithm>

#include "gc/support/text.h"

namespace piecefs {
namespace {

// Writes 256 bits as digits of `kBits` each, high bits first, the last padded with zeros.
template <int kBits>
class Alphabet {
 public:
  static constexpr size_t kLength = (256 + kBits - 1) / kBits;

  constexpr explicit Alphabet(std::string_view digits) : digits_(digits) {
    values_.fill(kInvalid);
    for (size_t value = 0; value < digits.size(); ++value) {
      const char digit = digits[value];
      values_[digit] = values_[digit >= 'a' ? digit - 'a' + 'A' : digit] = value;
    }
  }

  std::string encode(const PieceId& id) const {
    std::string text(kLength, '\0');
    for (size_t i = 0; i < kLength; ++i) {
      const size_t byte = i * kBits / 8;
      const unsigned pair = id[byte] << 8 | (byte + 1 < id.size() ? id[byte + 1] : 0);
      text[i] = digits_[(pair >> (16 - kBits - i * kBits % 8)) % digits_.size()];
    }
    return text;
  }

  std::optional<PieceId> decode(std::string_view text) const {
    if (text.size() != kLength) return std::nullopt;
    PieceId id;
    uint8_t seen = 0;
    uint32_t bits = 0;
#pragma GCC unroll 64
    for (size_t i = 0; i < kLength; ++i) {
      const uint8_t value = values_[static_cast<uint8_t>(text[i])];
      seen |= value;
      bits = bits << kBits | value;
      const size_t end = (i + 1) * kBits;
      if (end % 8 < kBits) id[end / 8 - 1] = bits >> end % 8;
    }
    return seen == kInvalid ? std::nullopt : std::optional(id);
  }

 private:
  static constexpr uint8_t kInvalid = 0xff;
  std::string_view digits_;
  std::array<uint8_t, 256> values_{};
};

constexpr Alphabet<4> kHex("0123456789abcdef");
constexpr Alphabet<5> kBase32("abcdefghijklmnopqrstuvwxyz234567");

std::optional<PieceId> storj_id(std::string_view path) {
  constexpr size_t kLength = decltype(kBase32)::kLength;
  const bool split = path.size() > 2 && path[2] == '/';
  const size_t end = kLength + (split ? 1 : 0);
  if (path.size() < end) return std::nullopt;
  const std::string_view suffix = path.substr(end);
  if (!suffix.empty() && suffix != kStorjSuffix && lower_case(suffix) != kStorjSuffix) {
    return std::nullopt;
  }
  if (!split) return from_base32(path.substr(0, kLength));
  std::array<char, kLength> joined{path[0], path[1]};
  path.copy(&joined[2], kLength - 2, 3);
  return from_base32({joined.data(), kLength});
}

std::optional<PieceId> hex_id(std::string_view component) {
  const std::string_view stem = component.substr(0, component.find('.'));
  if (stem.size() < decltype(kHex)::kLength) return std::nullopt;
  const size_t start = stem.size() - decltype(kHex)::kLength;
  if (start > 0) {
    const std::string prefix = lower_case(stem.substr(0, start));
    if (prefix != "sha256:" && prefix != "\\x") return std::nullopt;
  }
  return from_hex(stem.substr(start));
}

}  // namespace

PieceId piece_id(std::string_view path) {
  const auto spelled = spelled_id(path);
  return spelled ? *spelled : sha256(path);
}

std::optional<PieceId> spelled_id(std::string_view path) {
  if (const auto id = storj_id(path)) return id;
  while (path.size() >= decltype(kHex)::kLength) {
    const size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return hex_id(path);
    if (const auto id = hex_id(path.substr(slash + 1))) return id;
    path = path.substr(0, slash);
  }
  return std::nullopt;
}

std::string to_hex(const PieceId& id) { return kHex.encode(id); }
std::string to_base32(const PieceId& id) { return kBase32.encode(id); }
std::optional<PieceId> from_hex(std::string_view text) { return kHex.decode(text); }
std::optional<PieceId> from_base32(std::string_view text) { return kBase32.decode(text); }

std::string storj_path(const PieceId& id) {
  return to_base32(id).insert(2, "/").append(kStorjSuffix);
}

}  // namespace piecefs
