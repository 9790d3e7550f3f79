#include "gc/piece_id.h"

#include <algorithm>

#include "util/bytes.h"
#include "util/text.h"

namespace piecefs {
namespace {

// The compiler turns these into SSE2 or NEON, which every x86-64 and ARM64 machine has.
using Lanes8 [[gnu::vector_size(16)]] = uint8_t;
using Lanes16 [[gnu::vector_size(16)]] = uint16_t;
using Lanes32 [[gnu::vector_size(16)]] = uint32_t;
using Lanes64 [[gnu::vector_size(16)]] = uint64_t;

// Joins the two halves of each lane into one number, the earlier half above the later's `bits`.
template <typename Wide, typename Narrow>
Wide join_halves(Narrow halves, int bits) {
  constexpr int kHalfBits = sizeof(halves[0]) * 8;
  const auto lanes = reinterpret_cast<Wide>(halves);
  return (lanes << kHalfBits >> (kHalfBits - bits)) | lanes >> kHalfBits;
}

// Writes 256 bits as digits of `kBits` each, high bits first, the last padded with zeros. The
// digits are one run of letters and one of numerals.
template <int kBits>
class Alphabet {
 public:
  static constexpr size_t kLength = (256 + kBits - 1) / kBits;

  constexpr explicit Alphabet(std::string_view digits)
      : digits_(digits), letters_(run_within('a', 'z')), numerals_(run_within('0', '9')) {}

  std::string encode(const PieceId& id) const {
    std::string text(kLength, '\0');
    for (size_t i = 0; i < kLength; ++i) {
      const size_t byte = i * kBits / 8;
      const unsigned pair = id[byte] << 8 | (byte + 1 < id.size() ? id[byte + 1] : 0);
      text[i] = digits_[(pair >> (16 - kBits - i * kBits % 8)) % digits_.size()];
    }
    return text;
  }

  // Reads kLength digits at `text`, but takes the first two from `start`.
  [[gnu::always_inline]] std::optional<PieceId> decode(const char* text, const char* start) const {
    Lanes8 valid = ~Lanes8{};
    std::array<uint64_t, 8> groups;  // of eight digits
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      auto chunk = load<Lanes16>(text + std::min(i * 16, kLength - 16));
      if (i == 0) chunk[0] = load<uint16_t>(start);
      const Lanes64 pair = decode_sixteen(reinterpret_cast<Lanes8>(chunk), valid);
      groups[i * 2] = pair[0];
      groups[i * 2 + 1] = pair[1];
    }
    const auto halves = reinterpret_cast<Lanes64>(valid);
    if ((halves[0] & halves[1]) != UINT64_MAX) return std::nullopt;
    // The last chunk overlaps the one before it, so only its last four digits are new.
    if (kLength == 52) groups[6] = groups[7] << 4 * kBits & ((uint64_t{1} << 8 * kBits) - 1);

    // A word is cut from two neighbouring groups, or three.
    std::array<uint64_t, 4> words;
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      constexpr size_t kGroupBits = 8 * kBits;
      const size_t last = (i * 64 + 63) / kGroupBits;
      const size_t taken = (i + 1) * 64 - last * kGroupBits;
      uint64_t word = groups[last] >> (kGroupBits - taken) | groups[last - 1] << taken;
      if (taken + kGroupBits < 64) word |= groups[last - 2] << (taken + kGroupBits);
      words[i] = std::byteswap(word);
    }
    return std::bit_cast<PieceId>(
        std::array{Lanes64{words[0], words[1]}, Lanes64{words[2], words[3]}});
  }

  std::optional<PieceId> decode(std::string_view text) const {
    return text.size() == kLength ? decode(text.data(), text.data()) : std::nullopt;
  }

 private:
  struct Run {
    uint8_t first_digit = 0;
    uint8_t first_value = 0;
    uint8_t length = 0;
  };

  constexpr Run run_within(char lowest, char highest) const {
    Run run;
    for (size_t value = 0; value < digits_.size(); ++value) {
      if (digits_[value] < lowest || digits_[value] > highest || run.length++ > 0) continue;
      run.first_digit = digits_[value];
      run.first_value = value;
    }
    return run;
  }

  // Clears the lanes of `valid` that hold no digit.
  [[gnu::always_inline]] Lanes64 decode_sixteen(Lanes8 text, Lanes8& valid) const {
    const Lanes8 letter = (text | 0x20) - letters_.first_digit;
    const Lanes8 numeral = text - numerals_.first_digit;
    const auto is_letter = reinterpret_cast<Lanes8>(letter < letters_.length);
    const auto is_numeral = reinterpret_cast<Lanes8>(numeral < numerals_.length);
    valid &= is_letter | is_numeral;
    const Lanes8 values = ((letter + letters_.first_value) & is_letter) |
                          ((numeral + numerals_.first_value) & is_numeral);
    return join_halves<Lanes64>(
        join_halves<Lanes32>(join_halves<Lanes16>(values, kBits), 2 * kBits), 4 * kBits);
  }

  std::string_view digits_;
  Run letters_;
  Run numerals_;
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
  return kBase32.decode(&path[split ? 1 : 0], path.data());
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
  // No name is long enough for hex and short enough for Storj.
  if (path.size() < decltype(kHex)::kLength) return storj_id(path);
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
