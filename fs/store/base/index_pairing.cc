#include "fs/store/base/index_pairing.h"

#include "fs/store/base/sealed_file.h"
#include "util/bytes.h"
#include "util/directory.h"
#include "util/error.h"
#include "util/hash.h"

namespace piecefs {
namespace {

std::string tokens_in(const File& directory) try {
  return read_sealed_file(directory, kPairingFile);
} catch (const Error& error) {
  fail(EIO, "{}/{} cannot be read: {}; run `piecefs rebuild`", directory.name(), kPairingFile,
       error.what());
}

bool has_outside_index(const Layout& layout) {
  return S_ISLNK(examine(layout.root, "index").value().st_mode);
}

// The store keeps the old token too, as a crash may come between the two writes.
void replace_token(const Layout& layout, const std::string& old_token) {
  const std::string token(bytes_of(random_number()));
  write_sealed_file(layout.root, kPairingFile, old_token + token);
  write_sealed_file(layout.index, kPairingFile, token);
}

}  // namespace

bool is_paired_with_index(const Layout& layout) {
  if (!has_outside_index(layout)) return true;
  const std::string token = tokens_in(layout.index);
  const std::string own = tokens_in(layout.root);
  return own.starts_with(token) || own.ends_with(token);
}

void pair_with_index(const Layout& layout) {
  if (has_outside_index(layout)) replace_token(layout, "");
}

void renew_pairing(const Layout& layout) try {
  if (has_outside_index(layout)) replace_token(layout, tokens_in(layout.index));
} catch (const Error& error) {
  if (error.code() != ENOSPC && error.code() != EDQUOT) throw;
}

}  // namespace piecefs
