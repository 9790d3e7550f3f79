// What `piecefs sync` asks of a mount, through an unlisted file of .control/.
//
// It writes a request from offset 0: a verb, and that verb's fields. Reading from offset 0 then
// carries it out, and gives an errno followed by the answer or, if that is not 0, by the cause.
// Paths are below blobs/.
#pragma once

#include <vector>

#include "fs/store/codec.h"
#include "fs/store/inventory.h"
#include "fs/store/names.h"

namespace piecefs {

constexpr std::string_view kSyncRequest = ".piecefs-sync";
// A name can be hundreds of times as long as its handle.
constexpr size_t kMostNamedAtOnce = 1024;

enum class SyncVerb {
  kStartList = 1,  // salt, array of CellRange -> the number of live pieces in all ranges
  kListMore,       // -> number of pieces looked at (0 at the end), array of InventoryEntry
  kName,           // array of handles -> a NamedPiece for each that is still live, in order
  kExamine,        // path -> Occupant
  kStage,          // offset, bytes: the first parts of a large piece. Offset 0 starts afresh
  kDeliver,        // path, PieceDescription, the last bytes -> the Occupant that it found
};

// What has a path. A piece is delivered only where there is nothing.
enum class Occupant { kNothing, kLivePiece, kTrashedPiece, kSomethingElse };

struct PieceDescription {
  uint64_t size = 0;
  // Of each directory on its path, for those that have to be made, and last of the piece itself.
  std::vector<Attributes> attributes;

  // The length of `attributes` is not among the fields: the path gives it.
  void fields(auto& visit) {
    visit(size);
    for (Attributes& step : attributes) visit(step);
  }
};

// The names on a piece's path. EINVAL unless a piece can have that path.
std::vector<std::string_view> piece_path_steps(std::string_view path);

}  // namespace piecefs
