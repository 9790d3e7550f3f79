// The checksums of a loose file: one for each chunk, gathered in parts that are a row each.
//
// A sum leaves out the zeros at its chunk's end. So a hole has the sum 0 and takes no room, and
// making a file longer changes no sum.
#pragma once

#include <map>

#include "fs/store/base/damage_log.h"
#include "fs/store/content/pack_record.h"

namespace piecefs {

constexpr uint64_t kChunksPerPart = 512;
constexpr uint64_t kPartBytes = kChunksPerPart * kChunkBytes;

uint64_t sum_of_chunk(uint64_t chunk, std::string_view bytes);
[[noreturn]] void fail_sum(std::string_view file, uint64_t chunk, uint64_t expected);

class ChunkSums {
 public:
  // By number. None is empty or ends with a 0, so equal sums have equal parts.
  using Parts = std::map<uint64_t, std::vector<uint64_t>>;

  ChunkSums() = default;
  explicit ChunkSums(Parts parts) : parts_(std::move(parts)) {}

  const Parts& parts() const { return parts_; }
  uint64_t at(uint64_t chunk) const;
  void set(uint64_t chunk, uint64_t sum);
  // `bytes` are at `offset`, where a chunk starts, and end with a chunk or with the file.
  void add(uint64_t offset, std::string_view bytes);
  void drop_from(uint64_t chunk);
  // For sums that were made anew from `size` bytes.
  void reinstate(const FailedSum& failed, uint64_t size);
  // Throws a SumError about `file` for a chunk in which they differ.
  void require_as_in(const ChunkSums& expected, std::string_view file) const;

 private:
  void trim(Parts::iterator part);

  Parts parts_;
};

}  // namespace piecefs
