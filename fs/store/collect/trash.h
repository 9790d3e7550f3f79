// The ways into and out of the trash, other than a filter's.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "fs/store/pieces/directory_tree.h"
#include "fs/store/settings.h"

namespace piecefs {

// Thread-safe. A command is durable when it returns.
class Trash {
 public:
  Trash(Registry& registry, DirectoryTree& directory_tree, const Settings& settings)
      : registry_(registry),
        catalog_(registry.catalog),
        directory_tree_(directory_tree),
        settings_(settings) {}

  // These cancel a queued sweep. A piece whose name is taken stays in the trash.
  void restore_all();
  void restore(uint64_t number);
  // As Store::restore_paths.
  Restoration restore_paths(std::span<const std::string> paths, std::string_view day);
  // If the journal was damaged, it may have lost a restore, and nothing says of what. So this
  // brings back all that sweeps and clients have put into the trash.
  void make_up_for_lost_restores();
  void confirm(uint64_t number);
  void purge(uint64_t number);

  // Makes the directories that show a sweep's pieces, if it lacks them. There may be one for each
  // piece, so this takes several changes. `twins` has the ids of their directories in blobs/.
  // Once `stopping` is set, it leaves the rest to the next mount.
  void make_directories(uint64_t number, const SeqSet& twins, const std::atomic<bool>& stopping);
  // The same after a crash, when only the ledger knows them.
  void make_directories(uint64_t number, const std::atomic<bool>& stopping);

  // Brings back those of `seqs` that sweep `number` still has, but none whose name has a newer
  // version in the trash. Returns what came back.
  Tally heal(uint64_t number, const SeqSet& seqs);

  // Counts a client's look for a swept name of blobs/. Returns whether the piece was rescued.
  bool note_hit(const PieceName& name);
  // The pieces that were hit and are still in the trash, other than those that were uploaded again.
  SeqSet wanted_versions() const IN_TRANSACTION { return catalog_.hit() - catalog_.contested(); }

  // A rename from the trash, both names as clients see them. EXDEV if their paths differ.
  void move_back(const PieceName& source, const PieceName& target);

  // Empty while it is queued or held, and once it has expired.
  std::optional<Time> expiry_of(const Sweep& sweep) const;
  SweepStatus status_of(const Sweep& sweep) const { return {sweep, expiry_of(sweep)}; }
  // Returns when the next sweep is due, if any is.
  std::optional<Time> expire_due(Time now);

  // Gives this mount's retention to the sweeps that have none, which
  // commands made.
  void fix_retentions() IN_WRITE_TRANSACTION;

 private:
  enum class Superseded { kComeBack, kStay };  // versions with a newer one in the trash

  void restore_each(const std::function<bool(const Sweep&)>& is_wanted);
  // Returns false if it needs no more.
  bool show_directories(uint64_t number, std::span<const DirectoryId> twins);
  Tally bring_back_contested(uint64_t number, const SeqSet& seqs, Superseded superseded);
  void restore_sweep(uint64_t number);
  // Gives what the sweep has in the trash, or nothing if it is cancelled.
  std::optional<Selection> begin_restore(uint64_t number);
  void end_restore(uint64_t number);
  Tally bring_back(uint64_t number, Selection chosen, Superseded superseded);
  // Those at or below `paths`, which lose those that have any.
  SeqSet trashed_below(std::set<std::string, std::less<>>& paths, std::string_view day);
  std::optional<Seq> version_to_restore(const PieceName& name, std::string_view day) IN_TRANSACTION;
  bool is_to_be_restored(const LedgerRow& row, std::string_view day) OUTSIDE_TRANSACTION;
  bool is_echo(Seq seq) IN_TRANSACTION;
  std::optional<Seq> newest_trashed(const PieceName& name) IN_TRANSACTION;
  bool revive_if_free(const PieceName& name, Seq seq, Sweep& sweep) IN_WRITE_TRANSACTION;
  void expire(Sweep& sweep) IN_WRITE_TRANSACTION;
  void remove_day_if_empty(const Sweep& sweep) IN_WRITE_TRANSACTION;

  Registry& registry_;
  Catalog& catalog_;
  DirectoryTree& directory_tree_;
  const Settings& settings_;
  // The kernel asks twice for a name that it had cached. These were asked for once, at that uptime.
  std::map<Seq, Duration> awaited_echoes_ UNDER_INDEX_LOCK;
  // Taken before the index's lock. A restore takes several changes, and expiry must not fall
  // between them.
  std::mutex mutex_;
};

}  // namespace piecefs
