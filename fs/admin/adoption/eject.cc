#include "fs/admin/adoption/eject.h"

#include "fs/admin/adoption/node_directory.h"
#include "fs/admin/adoption/unpacker.h"
#include "fs/store/base/disk.h"
#include "fs/store/base/guards.h"
#include "fs/store/catalog/adopted.h"
#include "gc/namespace_name.h"
#include "util/directory.h"
#include "util/hash.h"
#include "util/log.h"

namespace piecefs {
namespace {

constexpr const char* kEjectTask = "eject";
// In the staging directory, where one namespace is to become the top.
constexpr const char* kRestDirectory = "store";

// The second half of an eject: puts the home slots, the staged files and the ordinary files
// together at the top. A directory that was adopted as one namespace gets only that back, and the
// rest is set aside. Every step finds out from the disk what is left to do.
class Assembler {
 public:
  Assembler(Engine& store, const File& top)
      : store_(store),
        layout_(store.layout),
        top_(top),
        staging_(layout_.root.open_below(kStagingDirectory, kListable)),
        whole_namespace_(adopted_namespace(layout_.root)),
        plain_(whole_namespace_ ? staging_.make_directories(kRestDirectory)
                                : top.open_below(".", kListable)) {}

  // Gives the attributes that the top is to have, unless they stay.
  std::optional<Attributes> run() {
    remove_guards(top_);
    bring_spill_home();
    bring_slots_home();
    for (const char* name : {"blobs", "trash"}) merge(staging_, name, plain_, name);
    merge_entries(layout_.files.open_below("blobs", kListable), plain_.make_directories("blobs"));
    merge_entries(layout_.files.open_below(".trash", kListable), plain_.make_directories("trash"));
    const auto top_attributes = whole_namespace_ ? lift_namespace() : std::nullopt;
    merge(staging_, kSetAsideDirectory, top_, kSetAsideDirectory);
    {
      const ReadTransaction transaction(store_.index);
      add_day_indicator();
    }
    finish_area("blobs", kBlobsRoot);
    finish_area("trash", kTrashRoot);
    for (const DirectoryEntry& entry : layout_.files.list()) {
      if (entry.name == "blobs" || entry.name == ".trash" || entry.name == kVerificationFile)
        continue;
      // Merged with the store's own directory, it would be deleted.
      if (entry.name == kStoreDirectory || entry.name == kDiscardedDirectory) {
        set_aside(layout_.files, entry.name);
      }
      merge(layout_.files, entry.name, plain_, entry.name);
    }
    sync_disk(top_);
    merge(layout_.files, kVerificationFile, plain_, kVerificationFile);
    if (whole_namespace_ && !remove_if_hollow(staging_, kRestDirectory)) {
      set_aside(staging_, kRestDirectory);
    }
    return top_attributes;
  }

 private:
  std::optional<Attributes> lift_namespace() {
    if (const File pieces = plain_.find_below("blobs/" + *whole_namespace_, kListable)) {
      for (const DirectoryEntry& entry : pieces.list()) {
        if (stays_in_place(entry.name)) set_aside(pieces, entry.name);
        merge(pieces, entry.name, top_, entry.name);
      }
    }
    ReadTransaction reading(store_.index);
    Directories& directories = store_.catalog.directories;
    const Directory* found = directories.follow(kBlobsRoot, {*whole_namespace_});
    if (found == nullptr || found->hidden) return std::nullopt;
    const Directory shown = *found;
    reading.end();
    finish_subdirectories(top_, shown);
    return shown.attributes;
  }

  // Before anything of the store's, which therefore wins where both have a file.
  void bring_spill_home() {
    for (const DirectoryEntry& entry : top_.list()) {
      const auto former_name = name_before_spill(entry.name);
      if (!former_name || !S_ISDIR(entry.type)) continue;
      // The files of two hashstores do not mix.
      if (former_name != "hashstore") merge(top_, entry.name, plain_, *former_name);
      if (!remove_if_hollow(top_, entry.name)) set_aside(top_, entry.name);
    }
  }

  void bring_slots_home() {
    merge(layout_.loose, std::to_string(kAdoptedSlot), plain_, "blobs");
    for (const DirectoryEntry& slot : layout_.loose.list()) {
      if (const auto day = day_of_slot(slot.name)) {
        const File directory = layout_.loose.open_below(slot.name, kListable);
        for (const DirectoryEntry& entry : directory.list()) {
          merge(directory, entry.name, plain_.make_directories("trash/" + entry.name), *day);
        }
      }
      // No version owns what is left, but nothing says that it is worthless.
      if (!remove_if_hollow(layout_.loose, slot.name)) set_aside(layout_.loose, slot.name);
    }
  }

  // One rename where the target is missing. Of two files, the store's wins.
  void merge(const File& from, const std::string& name, const File& to,
             const std::string& new_name) {
    const auto source = examine(from, name);
    if (!source || try_move(from, name, to, new_name)) return;
    if (S_ISDIR(source->st_mode) && S_ISDIR(examine(to, new_name)->st_mode)) {
      return merge_entries(from.open_below(name, kListable), to.open_below(new_name, kListable));
    }
    if (remove_if_hollow(from, name)) return;
    if (!remove_if_hollow(to, new_name)) set_aside(to, new_name);
    move_entry(from, name, to, new_name);
  }

  void merge_entries(const File& from, const File& to) {
    for (const DirectoryEntry& entry : from.list()) merge(from, entry.name, to, entry.name);
  }

  void set_aside(const File& directory, const std::string& name) {
    const File place =
        top_.make_directories(fmt::format("{}/{:016x}", kSetAsideDirectory, random_number()));
    move_entry(directory, name, place, name);
    log(Severity::kWarning,
        fmt::format("{}/{} is set aside in {}", directory.name(), name, place.name()));
  }

  // A trash that was only adopted stays as it was.
  void add_day_indicator() IN_TRANSACTION {
    const std::string path = fmt::format("trash/{}", kDayIndicatorFile);
    for (const auto& [number, sweep] : store_.catalog.sweeps.all()) {
      if (sweep.by_rename || sweep.in_trash.pieces == 0 || !is_satellite(sweep.namespace_name))
        continue;
      if (!examine(plain_, path)) plain_.open_below(path, O_WRONLY | O_CREAT, 0644);
    }
  }

  void finish_area(const std::string& name, DirectoryId root) {
    ReadTransaction reading(store_.index);
    const Directory shown = *store_.catalog.directories.find(root);
    reading.end();
    finish_directory(plain_, name, shown);
    if (examine(layout_.root, absence_marker(name)) &&
        plain_.open_below(name, kListable).list().empty()) {
      remove_if_hollow(plain_, name);
    }
  }

  // Leaves exactly the directories that the mount showed, as it showed them.
  void finish_directory(const File& parent, const std::string& name, const Directory& shown) {
    if (const auto there = examine(parent, name); there && !S_ISDIR(there->st_mode)) return;
    finish_subdirectories(parent.make_directories(name), shown);
    apply_attributes(parent, name, shown.attributes);
  }

  void finish_subdirectories(const File& directory, const Directory& shown) {
    Directories& directories = store_.catalog.directories;
    // Two links mean no subdirectory, which spares reading the names of all pieces.
    if (!shown.unindexed && directory.stat().st_nlink != 2) {
      for (const DirectoryEntry& entry : directory.list()) {
        if (!S_ISDIR(entry.type) || (&directory == &top_ && stays_in_place(entry.name))) continue;
        const ReadTransaction transaction(store_.index);
        if (directories.visible_child(shown, entry.name) == nullptr) {
          remove_if_hollow(directory, entry.name);
        }
      }
    }
    directories.for_each_child(shown.id, [&](const Directory& child) {
      const bool is_lifted = shown.id == kBlobsRoot && child.name == whole_namespace_;
      const bool is_set_aside = &directory == &top_ && stays_in_place(child.name);
      if (!child.hidden && !is_lifted && !is_set_aside)
        finish_directory(directory, child.name, child);
    });
  }

  Engine& store_;
  const Layout& layout_;
  const File& top_;
  const File staging_;
  const std::optional<std::string> whole_namespace_;
  const File plain_;  // gets blobs/, trash/ and the ordinary files
};

bool is_storj_node(const File& top) {
  if (examine(top, "storage-dir-verification")) return true;
  const File blobs = top.find_below("blobs", kListable);
  return blobs && std::ranges::any_of(blobs.list(), is_satellite, &DirectoryEntry::name);
}

// Everything that can refuse, while the store can still be mounted.
void begin_eject(Engine& store) {
  {
    const ReadTransaction transaction(store.index);
    for (const auto& [number, sweep] : store.catalog.sweeps.all()) {
      if (sweep.state != SweepState::kHeld || sweep.in_trash.pieces == 0) continue;
      fail(EBUSY,
           "sweep {0} is held, so its pieces may be live; mount the store, and run "
           "`piecefs restore MOUNT {0}` or `piecefs confirm MOUNT {0}`",
           number);
    }
  }
  // A deleted piece's file would come back to life in its home slot.
  const auto unfreed = [&] {
    const ReadTransaction transaction(store.index);
    return store.catalog.freeing().count();
  };
  for (uint64_t before = UINT64_MAX; unfreed() < before;) {
    before = unfreed();
    store.janitor->run_pass();
  }
  if (const uint64_t left = unfreed(); left > 0) {
    fail(EIO, "{} deleted pieces cannot be removed from the disk, as the log above says", left);
  }
  Unpacker::check_inodes(store);
}

}  // namespace

EjectReport eject(const std::string& path, const Clock& clock, const EjectProgress& progress) {
  const File top = File::open(path, kListable);
  EjectReport report;
  std::optional<Attributes> top_attributes;
  if (!examine(top, kDiscardedDirectory)) {
    Engine store(path, Settings::for_task(kEjectTask), clock);
    if (!examine(store.layout.root, "task")) begin_eject(store);
    // No note or claim may be left that a later recovery would check against files that have moved.
    store.close();
    store.space.with_ballast_room([&] {
      store.layout.begin_task(kEjectTask);
      Unpacker(store, report).run(progress);
      top_attributes = Assembler(store, top).run();
      if (top_attributes) {
        // Now too, as a second run no longer has the index.
        Attributes changeable = *top_attributes;
        changeable.mode |= S_IRWXU;
        apply_attributes(top, ".", changeable);
      }
      sync_disk(top);
      move_entry(top, kStoreDirectory, top, kDiscardedDirectory);
    });
    top.sync();
  }
  Layout::discard(fmt::format("{}/{}", path, kDiscardedDirectory));
  if (top_attributes) apply_attributes(top, ".", *top_attributes);
  top.sync();
  report.set_aside = examine(top, kSetAsideDirectory).has_value();
  report.is_storj_node = is_storj_node(top);
  return report;
}

}  // namespace piecefs
