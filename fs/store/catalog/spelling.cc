#include "fs/store/catalog/spelling.h"

namespace piecefs {

SpelledLeaf read_spelling(std::string_view leaf) {
  constexpr size_t kStorjLeafLength = 50;
  SpelledLeaf found;
  if (const auto hex = from_hex(leaf)) {
    found = {Spelling::kHex, *hex};
  } else if (const auto id = from_base32(std::string("aa").append(leaf, 0, kStorjLeafLength))) {
    found = {leaf.size() == kStorjLeafLength ? Spelling::kStorjBare : Spelling::kStorj, *id};
  }
  return found.spelling != Spelling::kLiteral && spell(found) == leaf ? found : SpelledLeaf();
}

std::string spell(const SpelledLeaf& leaf) {
  if (leaf.spelling == Spelling::kHex) return to_hex(leaf.id);
  return to_base32(leaf.id).erase(0, 2).append(leaf.spelling == Spelling::kStorj ? kStorjSuffix
                                                                                 : "");
}

}  // namespace piecefs
