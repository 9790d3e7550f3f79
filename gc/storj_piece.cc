#include "gc/storj_piece.h"

#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>

#include "gc/piece_id.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

struct PieceHeader {
  std::string hash;
  uint64_t algorithm = 0;  // 0 is SHA-256, and 1 is BLAKE3
};

std::optional<PieceHeader> parse_piece_header(std::string_view bytes) {
  constexpr auto kHashTag = protozero::tag_and_type(2, protozero::pbf_wire_type::length_delimited);
  constexpr auto kAlgorithmTag = protozero::tag_and_type(6, protozero::pbf_wire_type::varint);
  const uint16_t length = std::byteswap(load<uint16_t>(bytes.data()));
  bytes.remove_prefix(sizeof length);
  if (length > bytes.size()) return std::nullopt;
  PieceHeader header;
  try {
    for (protozero::pbf_reader reader(bytes.data(), length); reader.next();) {
      if (reader.tag_and_type() == kHashTag) {
        header.hash = reader.get_string();
      } else if (reader.tag_and_type() == kAlgorithmTag) {
        header.algorithm = reader.get_uint64();
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return header.hash.size() == sizeof(Digest) ? std::optional(header) : std::nullopt;
}

}  // namespace

bool has_storj_header(std::string_view path) {
  if (!path.ends_with(kStorjSuffix)) return false;
  return storj_path(piece_id(path)) == path;
}

std::optional<std::string> storj_piece_defect(std::string_view file) {
  if (file.size() < kStorjHeaderBytes) {
    return fmt::format("it has {} bytes, too few for a piece's header", file.size());
  }
  const auto header = parse_piece_header(file.substr(0, kStorjHeaderBytes));
  if (!header) return "its header is garbled";
  if (header->algorithm > 1) {
    return fmt::format("its header names the unknown hash algorithm {}", header->algorithm);
  }
  const std::string_view content = file.substr(kStorjHeaderBytes);
  const bool is_blake3 = header->algorithm == 1;
  if (header->hash == bytes_of(is_blake3 ? blake3(content) : sha256(content))) return std::nullopt;
  return fmt::format("its content does not match the {} hash in its header",
                     is_blake3 ? "BLAKE3" : "SHA-256");
}

}  // namespace piecefs
