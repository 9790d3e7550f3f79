// Hashes, checksums and random numbers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace piecefs {

using Digest = std::array<uint8_t, 32>;

Digest sha256(std::string_view bytes);
Digest blake3(std::string_view bytes);

// XXH3-64: finds damage, and is no defence against forgery.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

uint64_t random_number();

}  // namespace piecefs
