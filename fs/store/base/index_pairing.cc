#include "fs/store/base/index_pairing.h"

#include <array>

#include "util/bytes.h"
#include "util/directory.h"
#include "util/error.h"
#include "util/hash.h"

namespace piecefs {
namespace {

// The latest comes first, and 0 is none. The store keeps the one before too, as a crash may come
// between its write and the index's.
using Tokens = std::array<uint64_t, 2>;

Tokens tokens_in(const File& directory) {
  std::array<char, sizeof(Tokens)> bytes{};
  if (const File file = directory.find_below(kPairingFile, O_RDONLY)) file.read_at(0, bytes);
  return load<Tokens>(bytes.data());
}

// In place, which is atomic and needs no room.
void save_tokens(const File& directory, const Tokens& tokens) {
  const File file = directory.open_below(kPairingFile, O_WRONLY | O_CREAT);
  file.write_at(0, bytes_of(tokens));
  file.sync();
  directory.sync();
}

bool has_outside_index(const Layout& layout) {
  return S_ISLNK(examine(layout.root, "index").value().st_mode);
}

}  // namespace

bool is_paired_with_index(const Layout& layout) {
  if (!has_outside_index(layout)) return true;
  const uint64_t token = tokens_in(layout.index).front();
  const Tokens own = tokens_in(layout.root);
  return token == 0 || token == own.front() || token == own.back();
}

void pair_with_index(const Layout& layout) {
  if (!has_outside_index(layout)) return;
  const uint64_t token = random_number();
  save_tokens(layout.root, {token, tokens_in(layout.index).front()});
  save_tokens(layout.index, {token});
}

void renew_pairing(const Layout& layout) try {
  pair_with_index(layout);
} catch (const Error& error) {
  if (error.code() != ENOSPC && error.code() != EDQUOT) throw;
}

}  // namespace piecefs
