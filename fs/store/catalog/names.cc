#include "fs/store/catalog/names.h"

#include "fs/store/catalog/spelling.h"
#include "fs/store/codec.h"
#include "fs/store/index/keys.h"
#include "util/bytes.h"

namespace piecefs {

std::string directory_prefix(DirectoryId directory) {
  return key_in(Table::kNames, encode(directory));
}

std::string name_key(const PieceName& name) {
  const SpelledLeaf leaf = read_spelling(name.leaf);
  std::string key = directory_prefix(name.directory);
  key += static_cast<char>(leaf.spelling);
  key += leaf.spelling == Spelling::kLiteral ? name.leaf : bytes_of(leaf.id);
  return key;
}

PieceName name_in_key(std::string_view key) {
  Decoder decoder(key.substr(1));
  DirectoryId directory = 0;
  Spelling spelling{};
  decoder(directory, spelling);
  if (spelling == Spelling::kLiteral) return {directory, std::string(decoder.rest())};
  return {directory, spell({spelling, load<PieceId>(decoder.take(sizeof(PieceId)).data())})};
}

std::string encode_versions(const Versions& versions) {
  std::string row;
  for (const Version& version : versions) Encoder{row}(version);
  return row;
}

Versions decode_versions(std::string_view row) {
  Versions versions;
  for (Decoder decoder(row); !decoder.rest().empty();) decoder(versions.emplace_back());
  return versions;
}

}  // namespace piecefs
