// Makes a new index from packs and loose files alone. It never changes or deletes a piece's bytes.
//
// Until it has finished, nothing else can open the store, and running it again starts afresh.
#pragma once

#include <functional>
#include <optional>

#include "fs/admin/repair/verdict.h"
#include "util/clock.h"

namespace piecefs {

// These are stages, in this order. The first counts bytes, and the others pieces.
enum class RebuildStage { kPacks, kLooseFiles, kNames };

struct RebuildObserver {
  // A `total` of 0 is not known.
  std::function<void(RebuildStage, uint64_t done, uint64_t total)> on_progress;
  // Something that could not be indexed, and stays where it is.
  std::function<void(const Damage&)> on_damage;
};

struct RebuildOutcome {
  Tally live;
  Tally trashed;                             // versions that lost their name to another
  std::vector<uint64_t> sweeps;              // that hold them
  std::optional<std::string> foreign_index;  // where another store's index was moved to
};

RebuildOutcome rebuild_index(const std::string& path, const Clock& clock,
                             const RebuildObserver& observer);

}  // namespace piecefs
