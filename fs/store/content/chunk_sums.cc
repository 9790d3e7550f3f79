#include "fs/store/content/chunk_sums.h"

#include <array>

#include "util/hash.h"

namespace piecefs {

uint64_t sum_of_chunk(uint64_t chunk, std::string_view bytes) {
  static constexpr std::array<char, 256> kZeros{};
  while (bytes.ends_with({kZeros.data(), kZeros.size()})) bytes.remove_suffix(kZeros.size());
  while (bytes.ends_with('\0')) bytes.remove_suffix(1);
  return bytes.empty() ? 0 : checksum(bytes, chunk);
}

void fail_sum(std::string_view file, uint64_t chunk, uint64_t expected) {
  throw SumError(chunk, expected,
                 fmt::format("{} fails its checksum at byte {}", file, chunk * kChunkBytes));
}

uint64_t ChunkSums::at(uint64_t chunk) const {
  const auto part = parts_.find(chunk / kChunksPerPart);
  if (part == parts_.end() || chunk % kChunksPerPart >= part->second.size()) return 0;
  return part->second[chunk % kChunksPerPart];
}

void ChunkSums::set(uint64_t chunk, uint64_t sum) {
  if (at(chunk) == sum) return;
  const auto part = parts_.try_emplace(chunk / kChunksPerPart).first;
  std::vector<uint64_t>& sums = part->second;
  sums.resize(std::max<size_t>(sums.size(), chunk % kChunksPerPart + 1));
  sums[chunk % kChunksPerPart] = sum;
  trim(part);
}

void ChunkSums::add(uint64_t offset, std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += kChunkBytes) {
    const uint64_t chunk = (offset + done) / kChunkBytes;
    set(chunk, sum_of_chunk(chunk, bytes.substr(done, kChunkBytes)));
  }
}

void ChunkSums::drop_from(uint64_t chunk) {
  parts_.erase(parts_.upper_bound(chunk / kChunksPerPart), parts_.end());
  const auto part = parts_.find(chunk / kChunksPerPart);
  if (part == parts_.end()) return;
  part->second.resize(std::min<size_t>(part->second.size(), chunk % kChunksPerPart));
  trim(part);
}

void ChunkSums::reinstate(const FailedSum& failed, uint64_t size) {
  if (failed.is_known && failed.chunk < chunk_count(size)) set(failed.chunk, failed.sum);
}

void ChunkSums::require_as_in(const ChunkSums& expected, std::string_view file) const {
  if (parts_ == expected.parts_) return;
  for (const Parts* parts : {&expected.parts_, &parts_}) {
    for (const auto& [number, sums] : *parts) {
      const uint64_t first = number * kChunksPerPart;
      for (uint64_t chunk = first; chunk < first + sums.size(); ++chunk) {
        if (at(chunk) != expected.at(chunk)) fail_sum(file, chunk, expected.at(chunk));
      }
    }
  }
}

void ChunkSums::trim(Parts::iterator part) {
  std::vector<uint64_t>& sums = part->second;
  while (!sums.empty() && sums.back() == 0) sums.pop_back();
  if (sums.empty()) parts_.erase(part);
}

}  // namespace piecefs
