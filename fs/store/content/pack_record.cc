#include "fs/store/content/pack_record.h"

#include "util/bytes.h"
#include "util/hash.h"

namespace piecefs {
namespace {

constexpr uint32_t kRecordMagic = 0x52534650;  // "PFSR"
constexpr uint32_t kEarlyFlag = 1U << 31;      // in the mode

// The paths follow.
struct FixedHeader {
  uint64_t checksum;  // of the rest of the header
  uint32_t magic;
  uint32_t path_bytes;
  int64_t uploaded_nanos;
  int64_t mtime_nanos;
  uint32_t size;
  uint32_t mode;
  uint32_t uid;
  uint32_t gid;
};

std::string joined_paths(const RecordHeader& header) {
  return header.renamed_from.empty() ? header.path : header.path + '\0' + header.renamed_from;
}

uint64_t header_checksum(std::string_view header, uint64_t salt) {
  return checksum(header.substr(sizeof(FixedHeader::checksum)), salt);
}

}  // namespace

uint64_t record_salt(uint64_t store_id, uint64_t address) {
  return checksum(bytes_of(address), store_id);
}

uint32_t record_header_bytes(const RecordHeader& header) {
  return sizeof(FixedHeader) + joined_paths(header).size();
}

uint64_t record_blocks(uint32_t header_bytes, uint64_t size) {
  return (header_bytes + chunk_count(size) * kChunkSumBytes + size + kBlockBytes - 1) / kBlockBytes;
}

uint64_t record_end(const Location& location, uint64_t size) {
  return location.place + record_blocks(location.header_bytes, size);
}

Version version_of_record(const RecordHeader& header, uint64_t address) {
  return {.location = {address, record_header_bytes(header)},
          .size = header.size,
          .uploaded = header.uploaded,
          .attributes = header.attributes};
}

uint64_t chunk_count(uint64_t size) { return (size + kChunkBytes - 1) / kChunkBytes; }

uint64_t chunk_offset(uint32_t header_bytes, uint64_t chunk) {
  return header_bytes + chunk * (kChunkSumBytes + kChunkBytes);
}

std::string encode_record_header(const RecordHeader& header, uint64_t salt) {
  const std::string paths = joined_paths(header);
  const FixedHeader fixed{.magic = kRecordMagic,
                          .path_bytes = static_cast<uint32_t>(paths.size()),
                          .uploaded_nanos = to_nanos(header.uploaded),
                          .mtime_nanos = to_nanos(header.attributes.mtime),
                          .size = static_cast<uint32_t>(header.size),
                          .mode = header.attributes.mode | (header.early ? kEarlyFlag : 0),
                          .uid = header.attributes.uid,
                          .gid = header.attributes.gid};
  std::string bytes = std::string(bytes_of(fixed)) + paths;
  const uint64_t sum = header_checksum(bytes, salt);
  return bytes.replace(0, sizeof sum, bytes_of(sum));
}

std::optional<RecordHeader> decode_record_header(std::string_view bytes, uint64_t salt) {
  if (bytes.size() < sizeof(FixedHeader)) return std::nullopt;
  const auto fixed = load<FixedHeader>(bytes.data());
  if (fixed.path_bytes > bytes.size() - sizeof fixed) return std::nullopt;
  bytes = bytes.substr(0, sizeof fixed + fixed.path_bytes);
  if (fixed.magic != kRecordMagic || header_checksum(bytes, salt) != fixed.checksum) {
    return std::nullopt;
  }
  const std::string_view paths = bytes.substr(sizeof fixed);
  const std::string_view path = paths.substr(0, paths.find('\0'));
  const std::string_view renamed_from = paths.substr(std::min(path.size() + 1, paths.size()));
  if (renamed_from.empty() && path != paths) return std::nullopt;
  return RecordHeader{
      std::string(path),
      fixed.size,
      from_nanos(fixed.uploaded_nanos),
      {fixed.mode & ~kEarlyFlag, fixed.uid, fixed.gid, from_nanos(fixed.mtime_nanos)},
      std::string(renamed_from),
      (fixed.mode & kEarlyFlag) != 0};
}

std::vector<uint64_t> hash_chunks(std::string_view content) {
  std::vector<uint64_t> hashes;
  for (size_t at = 0; at < content.size(); at += kChunkBytes) {
    hashes.push_back(checksum(content.substr(at, kChunkBytes)));
  }
  return hashes;
}

uint64_t chunk_sum(uint64_t chunk_hash, uint64_t chunk, uint64_t salt) {
  return checksum(bytes_of(chunk_hash), salt + 1 + chunk);
}

bool is_whole_chunk(std::string_view stored, uint64_t chunk, uint64_t salt) {
  const uint64_t hash = checksum(stored.substr(kChunkSumBytes));
  return load<uint64_t>(stored.data()) == chunk_sum(hash, chunk, salt);
}

}  // namespace piecefs
