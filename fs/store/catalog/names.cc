#include "fs/store/catalog/names.h"

#include "fs/store/codec.h"
#include "fs/store/index/keys.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

void start_key(std::string& key, DirectoryId directory) {
  key = static_cast<char>(Table::kNames);
  append_varint(key, directory);
}

}  // namespace

KeyRange names_in(DirectoryId directory) {
  std::string prefix;
  start_key(prefix, directory);
  return KeyRange::under(prefix);
}

std::string name_key(const PieceName& name) {
  std::string key;
  make_name_key(key, name.directory, Spelling::kLiteral, name.leaf);
  return key;
}

void make_name_key(std::string& key, DirectoryId directory, Spelling spelling,
                   std::string_view leaf) {
  SpelledLeaf spelled = spelling == Spelling::kLiteral
                            ? read_spelling(leaf)
                            : SpelledLeaf{spelling, load<PieceId>(leaf.data())};
  if (spelled.spelling != Spelling::kHex) {
    // The ten bits that a Storj piece's directory spells.
    spelled.id[0] = 0;
    spelled.id[1] &= 0x3f;
  }
  start_key(key, directory);
  key += static_cast<char>(spelled.spelling);
  key += spelled.spelling == Spelling::kLiteral ? leaf : bytes_of(spelled.id);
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
