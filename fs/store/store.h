// The store's whole public face. Only fs/store and fs/admin look behind it.
//
// It is thread-safe. A failure is an Error with the errno for a client: one of the disk or the
// index is EIO, and never ENOENT. Every piece, listing and inventory must be dropped before the
// store.
#pragma once

#include <sys/statvfs.h>

#include "fs/store/inquiries.h"
#include "fs/store/inventory.h"
#include "fs/store/piece.h"
#include "fs/store/places.h"
#include "fs/store/rules.h"
#include "fs/store/settings.h"
#include "fs/store/statistics.h"
#include "gc/filter/filter_file.h"

namespace piecefs {

// A rename gives a directory a new id, and leaves it its inode.
struct DirectoryNumbers {
  DirectoryId id = 0;
  uint64_t inode = 0;
};

// What a directory that is renamed may have below it. Packed pieces are written anew.
constexpr uint64_t kMostRenamedEntries = 10'000;
constexpr uint64_t kMostRenamedPackedBytes = kGiB;

// It has a directory, a piece or neither.
struct Found {
  std::optional<DirectoryId> directory;
  std::shared_ptr<Piece> piece;
  uint64_t directory_inode = 0;
  bool may_expire = false;  // a directory that expiry may remove
  bool swept = false;       // a name of blobs/ that has only trashed versions
  bool blocked = false;     // a piece stands where the path needs a directory
};

struct ListedEntry {
  std::string name;
  uint64_t inode = 0;
  DirectoryId directory = 0;  // unless it is a piece

  bool is_directory() const { return directory != 0; }
};

// Gives a batch at each call, and none at the end. Every entry that stays is given exactly once.
using EntryLister = std::function<std::vector<ListedEntry>()>;

// Each has a reserve of its own on the disk.
enum class Use { kNewPiece, kPieceBytes, kOrdinaryBytes };

// How the mount has ended, which says what the files that are still open amount to.
enum class Ending {
  kNone,
  kUnmounted,  // clients have closed them, as a rule, and the kernel did not get to say so
  kCutOff,     // clients may still have them open
};

class Store {
 public:
  static void create(const std::string& path, const InitOptions& options = {});
  // Recovers from a crash if there was one, and starts the background work.
  static std::unique_ptr<Store> open(const std::string& path, const Settings& settings,
                                     const Clock& clock);
  virtual ~Store() = default;
  // Ends the background work and makes everything durable. Unlike the destructor, it can fail.
  virtual void close() = 0;

  // Pieces.

  virtual Found find(const PieceName& name) = 0;
  // `path` is below blobs/.
  virtual Found find_path(std::string_view path) = 0;
  // Null unless that version is live or trashed.
  virtual std::shared_ptr<Piece> find_by_seq(Seq seq) = 0;
  // Call when a client has looked for a name that is swept. Returns whether the rule `rescue` has
  // brought the piece back.
  virtual bool note_trash_hit(const PieceName& name) = 0;
  // Makes an empty piece, open for writing. EEXIST if the name is taken.
  virtual OpenPiece create_piece(const PieceName& name, const Attributes& attributes) = 0;
  // Deletes a live or trashed piece. EPERM if its sweep is held.
  virtual void remove_piece(const PieceName& name) = 0;
  // Makes the ordinary file `file_name` a piece, with no copy.
  virtual void move_in(const File& directory, const std::string& file_name, const PieceName& name,
                       bool may_replace) = 0;
  // Brings one piece back from the trash. EXDEV unless `target` is its own path.
  virtual void move_back(const PieceName& source, const PieceName& target) = 0;
  // Makes every change so far durable.
  virtual void sync() = 0;

  // Directories.

  virtual EntryLister list(DirectoryId directory) = 0;
  // Empty once it is removed.
  virtual std::optional<Attributes> attributes(DirectoryId directory) = 0;
  virtual void change_attributes(DirectoryId directory,
                                 const std::function<void(Attributes&)>& change) = 0;
  // Below blobs/ or .trash/, and "." for those two.
  virtual std::string path_of(DirectoryId directory) = 0;
  virtual DirectoryNumbers make_directory(const PieceName& name, const Attributes& attributes) = 0;
  // Makes what is missing on the way to a path that find_path() has seen, with the attributes for
  // that depth. Empty if a piece is in the way.
  virtual std::optional<PieceName> make_directories_of(std::string_view path,
                                                       std::span<const Attributes> by_depth) = 0;
  virtual void remove_directory(const PieceName& name) = 0;
  // Durable, and all or nothing even across a crash. Meanwhile the caller keeps other clients away
  // from both names. `move_others` durably renames what files/ has at the same path. EXDEV between
  // namespaces and past the limits. Gives every directory that has moved.
  virtual std::vector<DirectoryNumbers> rename_directory(
      const PieceName& from, const PieceName& to, const std::function<void()>& move_others) = 0;

  // Sweeps. Each command is durable when it returns.

  // Gives the sweep applied, or still queued if `patience` ran out. A filter that does not suit the
  // store throws EINVAL, and changes nothing. `on_saved` may link to the saved copy of its bytes.
  virtual SweepStatus sweep(const LoadedFilter& filter, Duration patience,
                            const std::function<void(const File&)>& on_saved = {}) = 0;
  // Goes on waiting for one that was still queued.
  virtual SweepStatus await_sweep(uint64_t number, Duration patience) = 0;
  virtual DryRun dry_run(const LoadedFilter& filter) = 0;
  // Refuses a list as sweep() would its filter.
  virtual std::unique_ptr<Comparison> compare(const ComparedList& list) = 0;
  // One sweep, or all. It cancels a queued one. A piece whose name is taken stays in the trash.
  virtual void restore(std::optional<uint64_t> number) = 0;
  // Each is a piece, a directory or a namespace, by its path below blobs/. With a `day`, only
  // that day's trash comes back.
  virtual Restoration restore_paths(std::span<const std::string> paths, std::string_view day) = 0;
  virtual void confirm(uint64_t number) = 0;
  // Waits a few seconds for the space to be free.
  virtual void purge(uint64_t number) = 0;

  // An empty name stands for all namespaces.
  virtual PieceLister list_live(std::string_view namespace_name) = 0;
  // What a sweep has in the trash.
  virtual PieceLister list_swept(uint64_t number) = 0;
  // The trashed pieces that clients have looked for, and have not uploaded again.
  virtual PieceLister list_hits() = 0;
  // Newest first. `path` is below blobs/. If none is left, it gives the last that went.
  virtual std::vector<VersionFate> fates_of(std::string_view path) = 0;

  // Rules. An empty name stands for the whole store.

  virtual std::shared_ptr<const Rules> rules_of(std::string_view namespace_name) const = 0;
  virtual RuleTable stored_rules() const = 0;
  // Durably replaces all values of each key. An empty value only removes.
  virtual void change_rules(const std::string& namespace_name, const RuleTexts& changes) = 0;

  // The whole.

  virtual Statistics statistics() = 0;
  virtual std::vector<uint64_t> sweep_numbers() = 0;
  virtual SweepStatus sweep_status(uint64_t number) = 0;
  virtual std::unique_ptr<Inventory> inventory(uint64_t salt,
                                               std::span<const CellRange> ranges) = 0;
  // Those of the versions that are still live, in order.
  virtual std::vector<NamedPiece> name_live_pieces(std::span<const Seq> seqs) = 0;
  // What uploads can really have.
  virtual struct statvfs disk_usage() const = 0;
  // ENOSPC unless there is room.
  virtual void check_room(Use use, uint64_t bytes = 0) const = 0;
  virtual const Places& places() const = 0;

  // Serving. Once a disk is gone the store stops, and answers everything with EIO.

  // Call before each request of a client.
  virtual void admit_request() = 0;
  // Call after an I/O error, which may be one bad sector or a disk that is gone.
  virtual void stop_if_disk_is_gone(std::string_view cause) noexcept = 0;
  virtual bool stopped() const = 0;
  // Call before closing the files that are open when the mount ends.
  virtual void note_ending(Ending ending) = 0;

  const Settings settings;
  const Clock& clock;

 protected:
  Store(Settings store_settings, const Clock& store_clock)
      : settings(std::move(store_settings)), clock(store_clock) {}
};

}  // namespace piecefs
