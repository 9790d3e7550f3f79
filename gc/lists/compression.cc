#include "gc/lists/compression.h"

#include <array>

#include "util/error.h"

namespace piecefs {
namespace {

struct Compression {
  std::string_view signature;
  std::string_view command;  // it keeps the file's date, which a pipe would lose
};

constexpr std::array<Compression, 8> kCompressions{{
    {"\x1f\x8b", "gzip -d"},
    {"\x28\xb5\x2f\xfd", "zstd -d"},
    {"\x50\x2a\x4d\x18", "zstd -d"},  // from pzstd
    {"\xfd\x37zXZ", "xz -d"},
    {"\x04\x22\x4d\x18", "lz4 -dm"},
    {"\x02\x21\x4c\x18", "lz4 -dm"},  // the legacy format
    {"PK\x03\x04", "unzip (or, if it is a spreadsheet, save it as CSV)"},
    {"PK\x05\x06", "unzip"},  // an empty archive
}};

// A name could start with "BZh", so the mark of the first block, or of the end, must follow.
bool is_bzip2(std::string_view bytes) {
  return bytes.starts_with("BZh") &&
         (bytes.substr(0, 10).ends_with("1AY&SY") || bytes.substr(0, 10).ends_with("\x17rE8P\x90"));
}

}  // namespace

void check_is_not_compressed(std::string_view file_name, std::string_view first_bytes) {
  std::string_view command = is_bzip2(first_bytes) ? "bzip2 -d" : "";
  for (const Compression& compression : kCompressions) {
    if (first_bytes.starts_with(compression.signature)) command = compression.command;
  }
  if (!command.empty()) fail(EINVAL, "{} is compressed; unpack it with {}", file_name, command);
}

}  // namespace piecefs
