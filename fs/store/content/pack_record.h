// One piece in a pack: a header that describes it, then its content in checksummed chunks, then
// zeros up to a whole block. Every checksum is salted with the store and the address, so a copy of
// a pack that is stored as a piece never passes for records.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fs/store/base/version.h"
#include "fs/store/piece.h"
#include "util/text.h"

namespace piecefs {

constexpr uint64_t kBlockBytes = 4 * kKiB;
constexpr uint64_t kChunkBytes = 256 * kKiB;
// A header with the longest paths ends in its second block.
constexpr uint64_t kHeaderBlocks = 2;
constexpr uint64_t kChunkSumBytes = sizeof(uint64_t);

struct RecordHeader {
  std::string path;  // below blobs/
  uint64_t size = 0;
  Time uploaded;
  Attributes attributes;
  std::string renamed_from;  // the piece's earlier path, if a rename wrote the record
  bool early = false;        // the close that stored it was probably not its upload's last
};

uint64_t record_salt(uint64_t store_id, uint64_t address);
uint32_t record_header_bytes(const RecordHeader& header);
uint64_t record_blocks(uint32_t header_bytes, uint64_t size);
// The address past the record.
uint64_t record_end(const Location& location, uint64_t size);
// It has no seq and no inode.
Version version_of_record(const RecordHeader& header, uint64_t address);
uint64_t chunk_count(uint64_t size);
// From the start of the record to the chunk's checksum, which its bytes follow.
uint64_t chunk_offset(uint32_t header_bytes, uint64_t chunk);

std::string encode_record_header(const RecordHeader& header, uint64_t salt);
// Empty unless `bytes` begin with an intact header.
std::optional<RecordHeader> decode_record_header(std::string_view bytes, uint64_t salt);

// In two steps, because the slow one needs no address and so no lock.
std::vector<uint64_t> hash_chunks(std::string_view content);
uint64_t chunk_sum(uint64_t chunk_hash, uint64_t chunk, uint64_t salt);
// `stored` is a chunk's checksum and then its bytes.
bool is_whole_chunk(std::string_view stored, uint64_t chunk, uint64_t salt);

}  // namespace piecefs
