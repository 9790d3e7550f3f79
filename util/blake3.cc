// Unkeyed BLAKE3 with 32 bytes of output, in its portable form. Debian has no library for it.
#include <algorithm>
#include <bit>

#include "util/bytes.h"
#include "util/hash.h"

namespace piecefs {
namespace {

using Chain = std::array<uint32_t, 8>;
using Block = std::array<uint32_t, 16>;

constexpr size_t kBlockBytes = sizeof(Block);
constexpr size_t kChunkBytes = 1024;
constexpr uint32_t kChunkStart = 1, kChunkEnd = 2, kParent = 4, kRoot = 8;
constexpr Chain kInitial{0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                         0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
constexpr std::array<uint8_t, 16> kPermutation{2, 6,  3,  10, 7, 0,  4,  13,
                                               1, 11, 12, 5,  9, 14, 15, 8};

inline void mix(Block& state, int a, int b, int c, int d, uint32_t first, uint32_t second) {
  state[a] += state[b] + first;
  state[d] = std::rotr(state[d] ^ state[a], 16);
  state[c] += state[d];
  state[b] = std::rotr(state[b] ^ state[c], 12);
  state[a] += state[b] + second;
  state[d] = std::rotr(state[d] ^ state[a], 8);
  state[c] += state[d];
  state[b] = std::rotr(state[b] ^ state[c], 7);
}

Chain compress(const Chain& chain, Block words, uint64_t counter, uint32_t length, uint32_t flags) {
  Block state{};
  std::copy(chain.begin(), chain.end(), state.begin());
  std::copy_n(kInitial.begin(), 4, state.begin() + 8);
  state[12] = static_cast<uint32_t>(counter);
  state[13] = static_cast<uint32_t>(counter >> 32);
  state[14] = length;
  state[15] = flags;
#pragma GCC unroll 7
  for (int round = 0; round < 7; ++round) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) mix(state, i, 4 + i, 8 + i, 12 + i, words[2 * i], words[2 * i + 1]);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      mix(state, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4, words[8 + 2 * i],
          words[9 + 2 * i]);
    }
    const Block previous = words;
#pragma GCC unroll 16
    for (size_t i = 0; i < words.size(); ++i) words[i] = previous[kPermutation[i]];
  }
  Chain result;
  for (size_t i = 0; i < result.size(); ++i) result[i] = state[i] ^ state[i + 8];
  return result;
}

Chain hash_chunk(std::string_view bytes, uint64_t number, uint32_t root_flag) {
  Chain chain = kInitial;
  uint32_t flags = kChunkStart;
  do {
    Block words{};
    const size_t length = bytes.copy(reinterpret_cast<char*>(words.data()), kBlockBytes);
    bytes.remove_prefix(length);
    if (bytes.empty()) flags |= kChunkEnd | root_flag;
    chain = compress(chain, words, number, length, flags);
    flags = 0;
  } while (!bytes.empty());
  return chain;
}

Chain hash_subtree(std::string_view bytes, uint64_t first_chunk, uint32_t root_flag) {
  if (bytes.size() <= kChunkBytes) return hash_chunk(bytes, first_chunk, root_flag);
  const size_t left_bytes = std::bit_floor(bytes.size() - 1);
  const std::array children{
      hash_subtree(bytes.substr(0, left_bytes), first_chunk, 0),
      hash_subtree(bytes.substr(left_bytes), first_chunk + left_bytes / kChunkBytes, 0)};
  return compress(kInitial, load<Block>(children.data()), 0, kBlockBytes, kParent | root_flag);
}

}  // namespace

Digest blake3(std::string_view bytes) { return load<Digest>(hash_subtree(bytes, 0, kRoot).data()); }

}  // namespace piecefs
