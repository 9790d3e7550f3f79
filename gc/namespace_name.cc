#include "gc/namespace_name.h"

#include <climits>

#include "gc/piece_id.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {

bool is_satellite(std::string_view name) {
  const auto id = from_base32(name);
  return id && to_base32(*id) == name;
}

std::optional<std::string> satellite_from_base58(std::string_view text) {
  constexpr std::string_view kDigits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
  constexpr size_t kPayloadBytes = 1 + sizeof(PieceId);
  std::array<uint8_t, kPayloadBytes + 4> number{};
  for (const char digit : text) {
    size_t carry = kDigits.find(digit);
    if (carry == std::string_view::npos) return std::nullopt;
    for (auto byte = number.rbegin(); byte != number.rend(); ++byte) {
      carry += *byte * kDigits.size();
      *byte = static_cast<uint8_t>(carry);
      carry >>= 8;
    }
    if (carry != 0) return std::nullopt;
  }
  const std::string_view bytes = bytes_of(number);
  const Digest expected = sha256(bytes_of(sha256(bytes.substr(0, kPayloadBytes))));
  if (number[0] != 0 || !bytes_of(expected).starts_with(bytes.substr(kPayloadBytes))) {
    return std::nullopt;
  }
  return to_base32(load<PieceId>(&number[1]));
}

std::string parse_namespace(std::string_view text) {
  if (text.ends_with('/')) text.remove_suffix(1);
  if (auto satellite = satellite_from_base58(text)) return *satellite;
  if (text.size() > NAME_MAX) fail(EINVAL, "a namespace's name is at most {} bytes", NAME_MAX);
  if (text.empty() || text == "." || text == ".." ||
      text.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos) {
    fail(EINVAL, "'{}' is not a namespace; give the name of one directory in blobs/", text);
  }
  return is_satellite(lower_case(text)) ? lower_case(text) : std::string(text);
}

}  // namespace piecefs
