// What a check of a version has found wrong with it, and how that becomes known damage.
//
// Checks run beside clients and without the lock. So a flaw is damage only if its version is still
// live or trashed afterwards: until then, nothing but a writer may touch its bytes.
#pragma once

#include "fs/store/pieces/registry.h"

namespace piecefs {

struct Flaw {
  enum class Kind {
    kContent,  // its record or file is missing, unreadable, or not what was stored
    kStorj,    // it fails its own header
    kIndex,
  };

  Seq seq = 0;
  Kind kind{};
  std::string cause;
  FailedSum failed_sum;

  static Flaw of(Seq seq, const Error& error) {
    return {seq, Kind::kContent, error.what(), FailedSum::in(error)};
  }
};

// What is wrong with a whole piece at `path` below blobs/, if that is a Storj piece's.
std::optional<Flaw> check_storj_piece(Seq seq, std::string_view path, std::string_view content);

// Adds it to the known damage, unless the version is gone or being written. Gives the piece's path
// in the mount if it did.
std::optional<std::string> remember_flaw(Registry& registry, const LedgerRow& row,
                                         const Flaw& flaw) OUTSIDE_TRANSACTION;
// The same where no command shows the finding, so it is logged. Returns whether it is damage.
// Call stop_if_disk_is_gone() first, or a lost disk would fill the list with sound pieces.
bool report_flaw(Registry& registry, const LedgerRow& row, const Flaw& flaw) OUTSIDE_TRANSACTION;

}  // namespace piecefs
