// Hashes, checksums and random numbers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

struct evp_md_ctx_st;

namespace piecefs {

using Digest = std::array<uint8_t, 32>;

// For bytes that come a part at a time.
class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);
  // Starts anew afterwards.
  Digest finish();

 private:
  void start();

  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

Digest sha256(std::string_view bytes);
Digest blake3(std::string_view bytes);

// XXH3-64: finds damage, and is no defence against forgery.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

uint64_t random_number();

}  // namespace piecefs
