#include "fs/store/repair/rebuild.h"

#include <memory>

#include "gc/support/error.h"
#include "gc/support/text.h"
#include "tools/cli/progress.h"
#include "tools/cli/repair/repair_commands.h"

namespace piecefs {
namespace {

void print_outcome(const RebuildOutcome& outcome) {
  fmt::print("The new index has {} live pieces, {}. Those that were in the trash are live again.\n",
             outcome.live.pieces, format_size(outcome.live.bytes));
  if (outcome.trashed.pieces > 0) {
    fmt::print("{} replaced or unfinished versions, {}, are in the trash and held:\n",
               outcome.trashed.pieces, format_size(outcome.trashed.bytes));
  }
  for (const uint64_t sweep : outcome.sweeps) {
    fmt::print("  `piecefs confirm MOUNT {}` lets them expire\n", sweep);
  }
  if (outcome.foreign_index) {
    fmt::print("The old index belongs to another store, and is kept in {}.\n",
               printable(*outcome.foreign_index));
  }
}

ExitCode run_rebuild(const std::string& store) {
  if (const auto mount = mount_of(store)) {
    fail(EBUSY, "{} is mounted at {}; unmount it first", mount->store, mount->mount_point);
  }
  using Unit = ProgressLine::Unit;
  std::array<std::optional<ProgressLine>, 3> lines;
  const auto clear_lines = [&] {
    for (auto& line : lines) {
      if (line) line->clear();
    }
  };
  uint64_t problems = 0;
  const RebuildObserver observer{
      [&](RebuildStage stage, uint64_t done, uint64_t total) {
        static constexpr std::array kActivities{"Reading packs", "Listing loose files",
                                                "Writing names"};
        const auto at = static_cast<size_t>(stage);
        if (!lines.at(at)) {
          lines[at].emplace(kActivities[at],
                            stage == RebuildStage::kPacks ? Unit::kBytes : Unit::kPieces);
        }
        lines[at]->update(done, total);
      },
      [&](const Damage& damage) {
        clear_lines();
        fmt::print("{}: {}\n", printable(damage.place), printable(damage.cause));
        ++problems;
      }};
  const RebuildOutcome outcome = rebuild_index(store, system_clock(), observer);
  clear_lines();
  print_outcome(outcome);
  if (problems == 0) return ExitCode::kSuccess;
  fmt::print("What is listed above was left on the disk, and is not in the index.\n");
  return ExitCode::kDamage;
}

}  // namespace

void add_rebuild(Command piecefs) {
  const auto store = std::make_shared<std::string>();
  piecefs.subcommand("rebuild", "Make a new index from the pieces; the trash comes back live")
      .argument("STORE", *store, "The store, which must not be mounted")
      .example("piecefs rebuild /srv/store")
      .action([store] { return run_rebuild(*store); });
}

}  // namespace piecefs
