#include "fs/admin/repair/rebuild.h"

#include <memory>

#include "tools/cli/progress.h"
#include "tools/cli/repair/damage_list.h"
#include "tools/cli/repair/repair_commands.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

void print_outcome(const RebuildOutcome& outcome) {
  fmt::print("The new index has {} live pieces, {}. Any that were in the trash are live again.\n",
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

DamageList::Json outcome_json(const RebuildOutcome& outcome) {
  DamageList::Json json{{"live", DamageList::to_json(outcome.live)},
                        {"trash", DamageList::to_json(outcome.trashed)},
                        {"sweeps", outcome.sweeps},
                        {"foreign_index", nullptr}};
  if (outcome.foreign_index) json["foreign_index"] = as_utf8(*outcome.foreign_index);
  return json;
}

ExitCode run_rebuild(const std::string& store, bool json) {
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
  DamageList problems(json);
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
        problems.print(damage);
      }};
  const RebuildOutcome outcome = rebuild_index(store, system_clock(), observer);
  clear_lines();
  if (json) {
    problems.end_json(outcome_json(outcome));
  } else {
    if (problems.count() > 0) fmt::print("That was left on the disk, and is not in the index.\n");
    print_outcome(outcome);
  }
  return problems.exit_code();
}

}  // namespace

void add_rebuild(Command piecefs) {
  const auto store = std::make_shared<std::string>();
  const auto json = std::make_shared<bool>();
  piecefs.subcommand("rebuild", "Make a new index from the pieces; the trash comes back live")
      .argument("STORE", *store, "The store, which must not be mounted")
      .flag("--json", *json, "Print JSON")
      .example("piecefs rebuild /srv/store")
      .action([store, json] { return run_rebuild(*store, *json); });
}

}  // namespace piecefs
