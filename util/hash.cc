#include "util/hash.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <xxhash.h>
#if __has_include(<xxh_x86dispatch.h>) && defined(__x86_64__)
#include <xxh_x86dispatch.h>  // uses the widest vectors that the CPU has
#endif

#include <memory>

#include "util/error.h"

namespace piecefs {
namespace {

void check_sha256(int result) {
  if (result != 1) fail(EIO, "OpenSSL cannot compute SHA-256");
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) { start(); }

void Sha256::start() {
  // Finding the algorithm costs more than hashing a name.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  check_sha256(EVP_DigestInit_ex(context_.get(), algorithm, nullptr));
}

void Sha256::add(std::string_view bytes) {
  check_sha256(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

Digest Sha256::finish() {
  Digest digest;
  check_sha256(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
  start();
  return digest;
}

Digest sha256(std::string_view bytes) {
  thread_local Sha256 hasher;  // making one costs more than hashing a name
  hasher.add(bytes);
  return hasher.finish();
}

uint64_t checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t random_number() {
  uint64_t number = 0;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number) != 1) {
    fail(EIO, "OpenSSL has no random numbers");
  }
  return number;
}

}  // namespace piecefs
