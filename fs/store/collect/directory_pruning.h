// Removes the directories that freeing has left with no purpose.
//
// A hidden directory stays only for the versions that hang on it. One that is named by its piece's
// id goes once expiry has emptied it, as no client knows that it could be removed. So do those
// above it that spell the id's first digits, as in aa/bb/HASH. With the rule `prune`, so does any
// directory below the namespace.
#pragma once

#include "fs/store/pieces/registry.h"

namespace piecefs {

struct FreedVersion {
  Seq seq = 0;
  PieceId id{};
  DirectoryId directory = 0;
  Time uploaded;
};

class DirectoryPruning {
 public:
  // For versions that are about to be reclaimed. It reads from disk what apply() will need.
  DirectoryPruning(Registry& registry, const Layout& layout,
                   std::span<const FreedVersion> freed) OUTSIDE_TRANSACTION;

  // Call in the transaction that reclaims them, afterwards.
  void apply() IN_WRITE_TRANSACTION;

 private:
  void consider(DirectoryId id, const std::optional<PieceId>& expired) OUTSIDE_TRANSACTION;
  bool is_pruned(const Directory& directory) IN_TRANSACTION;
  bool fans_out_to(const Directory& directory, const PieceId& id) IN_TRANSACTION;
  bool is_unused(const Directory& directory) IN_TRANSACTION;

  Registry& registry_;
  Catalog& catalog_;
  const Layout& layout_;
  // With the id of an expired piece, if the directory may go with that.
  std::map<DirectoryId, std::optional<PieceId>> candidates_;
};

}  // namespace piecefs
