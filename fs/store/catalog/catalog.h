// Which versions exist, and in what state.
//
//   added -> live <-> trashed        live or trashed -> freeing -> gone
//
// A state is membership of a bitmap, so a sweep, a restore or an expiry touches no name. Each
// transition changes the bitmaps and the counters in one journal record, so they cannot drift.
#pragma once

#include <optional>

#include "fs/store/base/departure_log.h"
#include "fs/store/base/rule_book.h"
#include "fs/store/base/space.h"
#include "fs/store/catalog/current_locator.h"
#include "fs/store/catalog/directories.h"
#include "fs/store/catalog/ledger.h"
#include "fs/store/catalog/names.h"
#include "fs/store/catalog/renewals.h"
#include "fs/store/catalog/sum_table.h"
#include "fs/store/catalog/sweeps.h"
#include "fs/store/catalog/timeline.h"
#include "fs/store/settings.h"
#include "fs/store/statistics.h"
#include "util/worker.h"

namespace piecefs {

struct Counters {
  uint64_t next_inode = 1;
  uint64_t pack_tail = 0;

  void fields(auto& visit) { visit(next_inode, pack_tail); }
};

// Versions of one namespace, and what they add up to.
struct Selection {
  SeqSet seqs;
  Tally tally;

  static Selection of(const Version& version) {
    return {SeqSet(version.seq), Tally::one(version.size)};
  }
};

struct NamedVersion {
  PieceName name;
  Version version;
};

// Whether a version is all that the header of its record says, so that a look-up can do without its
// name's row.
enum class Header { kAgrees, kMayDiffer };

// What finding the versions of a name will take.
struct Lead {
  bool needs_disk = false;
  std::optional<Sighting> record;  // of a live version that may be the name's
};

class Catalog {
 public:
  // `chores` is scheduled whenever a change leaves something to clean up.
  Catalog(Index& store_index, const Layout& layout, const Settings& settings, Space& space,
          const Clock& store_clock, Worker& chores);

  const std::map<std::string, Namespace, std::less<>>& namespaces() const IN_TRANSACTION {
    return namespaces_;
  }
  // EIO if there is none.
  Namespace& namespace_named(std::string_view name) IN_TRANSACTION;
  // Makes its record if there is none.
  Namespace& ensure_namespace(std::string_view name) IN_WRITE_TRANSACTION;
  // For a directory below blobs/.
  Namespace& namespace_of(DirectoryId directory) IN_TRANSACTION;
  const Namespace& namespace_with(Seq seq) const IN_TRANSACTION;
  void save(const Namespace& record) IN_WRITE_TRANSACTION;
  void save_counters() IN_WRITE_TRANSACTION;

  bool is_live(Seq seq) const IN_TRANSACTION { return live_->contains(seq); }
  bool is_trashed(Seq seq) IN_TRANSACTION { return sweeps.trashed().contains(seq); }
  bool is_kept(Seq seq) IN_TRANSACTION { return is_live(seq) || is_trashed(seq); }
  const SeqSet& live() const IN_TRANSACTION { return *live_; }
  // Deleted, but still taking space.
  const SeqSet& freeing() const IN_TRANSACTION { return *freeing_; }
  // Trashed versions that cannot come back without a look at their name or directory.
  const SeqSet& contested() const IN_TRANSACTION { return *contested_; }
  // Those of the freeing that expired in the trash, and that no client deleted.
  const SeqSet& expired() const IN_TRANSACTION { return *expired_; }
  // For one of those. It is 0 if that was in an earlier mount.
  uint64_t sweep_that_expired(Seq seq) const IN_TRANSACTION;
  // Versions whose attributes may have changed since their record was written or their file
  // adopted.
  const SeqSet& altered() const IN_TRANSACTION { return *altered_; }
  // Trashed versions that a client has looked for.
  const SeqSet& hit() const IN_TRANSACTION { return *hit_; }
  // Live or trashed.
  SeqSet kept() const IN_TRANSACTION;
  // Live, trashed or freeing.
  SeqSet unreclaimed(uint64_t namespace_number) const IN_TRANSACTION;

  Lead lead_to(std::string_view name_key) IN_TRANSACTION;
  // Reads from disk what versions_of() will need.
  void warm(const PieceName& name) OUTSIDE_TRANSACTION;
  // Live and trashed versions, and loose ones that still hold their slot.
  Versions versions_of(const PieceName& name) IN_TRANSACTION;
  std::optional<Version> live_among(const Versions& versions) const IN_TRANSACTION;
  // The version of the piece at `path` below blobs/ that lies at `location`, as versions_of() has.
  std::optional<Version> owner_of(std::string_view path, const Location& location) IN_TRANSACTION;
  // The newest that was trashed on `day`.
  std::optional<Version> trashed_among(const Versions& versions,
                                       std::string_view day) IN_TRANSACTION;
  // Drops the versions that a row no longer needs. Returns whether there were any.
  bool drop_stale(Versions& versions) IN_TRANSACTION;
  void save(const PieceName& name, const Versions& versions) IN_WRITE_TRANSACTION;
  // The index's RowPruner. Deleting a random tenth of the names would rewrite every block, so they
  // stay until their block is rewritten anyway.
  void prune(std::span<std::pair<std::string, std::string>> rows) OUTSIDE_TRANSACTION;

  // Makes `version` the live one of a name that has none. Gives it its seq, and an inode if it has
  // none. A replay keeps it only if its bytes have reached the disk. A loose one without
  // `file_sums` awaits them.
  void publish(const PieceName& name, Version& version, Header header = Header::kMayDiffer,
               const ChunkSums* file_sums = nullptr) IN_WRITE_TRANSACTION;
  // Passes the bytes of a version that is still to be freed on to a new live one, and gives that.
  Version publish_again(const PieceName& name, Version deleted) IN_WRITE_TRANSACTION;
  // As publish, for files of one directory that are durable already, as one block of the ledger.
  Selection add_all(std::span<NamedVersion> added,
                    Header header = Header::kMayDiffer) IN_WRITE_TRANSACTION;
  // Stores its attributes and its upload time.
  void update_attributes(const PieceName& name, const Version& version) IN_WRITE_TRANSACTION;
  // Deletes a live or trashed version. Its bytes stay if a successor has taken them over.
  enum class Bytes { kFree, kKeep };
  void remove(const PieceName& name, const Version& version,
              Bytes bytes = Bytes::kFree) IN_WRITE_TRANSACTION;
  // Call before removing a version whose name gets no successor.
  void note_deletion(const PieceName& name, const Version& version) IN_TRANSACTION;
  // Call when a client sets the times of an empty piece. `touch` makes one in place of a piece that
  // was swept, and its client believes that piece safe. So this holds that sweep.
  void suspect_late_touch(const PieceName& name) IN_WRITE_TRANSACTION;
  void note_hit(Seq seq) IN_WRITE_TRANSACTION;
  // Call when something else takes the name or the directory of these versions.
  void contest(const Versions& versions) IN_WRITE_TRANSACTION;

  void trash(const Selection& chosen, Sweep& sweep) IN_WRITE_TRANSACTION;
  // Puts a live version into the namespace's sweep of renames for that day.
  void trash_renamed(const PieceName& name, const Version& version,
                     const std::string& day) IN_WRITE_TRANSACTION;
  // Puts a live version into a held sweep, where it hides no other version of its name.
  void set_aside(const PieceName& name, const Version& version,
                 const std::string& cause) IN_WRITE_TRANSACTION;
  // Makes the directory of the trash that shows the sweep's pieces of `twin`.
  void show_in_trash(const Sweep& sweep, DirectoryId twin) IN_WRITE_TRANSACTION;
  // The caller has made sure that their names are free and their directories visible.
  void revive(const Selection& chosen, Sweep& sweep) IN_WRITE_TRANSACTION;
  void expire(Sweep& sweep) IN_WRITE_TRANSACTION;
  void reclaimed(const SeqSet& seqs) IN_WRITE_TRANSACTION;
  // Takes `seqs`, which should be few, out of `chosen`.
  void deselect(Selection& chosen, const SeqSet& seqs) const IN_TRANSACTION;

  Index& index;
  const Clock& clock;
  RuleBook rules;
  DepartureLog deletions;  // by clients; a key is an id
  DepartureLog expiries;   // a key is the checksum of an id
  DepartureLog touches;    // likewise; only a rebuild reads them
  Directories directories;
  Ledger ledger;
  Sweeps sweeps UNDER_INDEX_LOCK;
  SumTable sums;
  Timeline timeline;
  Renewals renewals;
  CurrentLocator locator;
  Counters counters UNDER_INDEX_LOCK;
  // Versions that clients have met in blobs/ in this mount, and whose names the kernel may keep.
  SeqSet shown UNDER_INDEX_LOCK;
  std::map<uint64_t, uint64_t> untidy_rows
      UNDER_INDEX_LOCK;  // ledger rows added or dead, by namespace number

 private:
  bool is_needed(Seq seq, bool may_be_loose) IN_TRANSACTION;
  void leave_trash(const Selection& chosen, Sweep& sweep) IN_WRITE_TRANSACTION;

  const Settings& settings_;
  Space& space_;
  Worker& chores_;
  std::map<std::string, Namespace, std::less<>> namespaces_ UNDER_INDEX_LOCK;
  StoredSeqSet live_ UNDER_INDEX_LOCK;
  StoredSeqSet freeing_ UNDER_INDEX_LOCK;
  StoredSeqSet expired_ UNDER_INDEX_LOCK;
  std::map<uint64_t, SeqSet> expiring_ UNDER_INDEX_LOCK;  // those of this mount, by sweep
  StoredSeqSet contested_ UNDER_INDEX_LOCK;
  StoredSeqSet altered_ UNDER_INDEX_LOCK;
  StoredSeqSet hit_ UNDER_INDEX_LOCK;
};

// How long clean-up may wait, so that one pass serves many changes.
constexpr Duration kChoreDelay = std::chrono::seconds(2);

}  // namespace piecefs
