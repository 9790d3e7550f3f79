#include "fs/admin/adoption/adopt.h"

#include <algorithm>

#include "fs/admin/adoption/node_directory.h"
#include "fs/admin/adoption/preflight.h"
#include "fs/admin/adoption/unpacker.h"
#include "fs/store/base/disk.h"
#include "fs/store/base/guards.h"
#include "fs/store/catalog/adopted.h"
#include "fs/store/engine/engine.h"
#include "util/directory.h"

namespace piecefs {
namespace {

constexpr const char* kAdoptTask = "init --adopt";

// A directory in trash/NAMESPACE/.
struct TrashPart {
  std::string day;
  std::string namespace_name;
  std::string name;  // not the day if an old node wrote it, or a person
};

std::vector<std::string> subdirectories(const File& directory) {
  std::vector<std::string> names;
  for (DirectoryEntry& entry : directory.list()) {
    if (S_ISDIR(entry.type)) names.push_back(std::move(entry.name));
  }
  return names;
}

// Every step finds out from the disk what is left to do.
class Adopter {
 public:
  Adopter(const std::string& path, const Clock& clock)
      : top_(File::open(path, kListable)),
        store_(path, Settings::for_task(kAdoptTask), clock),
        layout_(store_.layout) {}

  void run() {
    // Only now that the store has opened, so that a refusal leaves them.
    remove_guards(top_);
    if (const auto name = adopted_namespace(layout_.root)) {
      adopt_as_namespace(*name);
    } else {
      adopt_as_node();
    }
    // Clients still point at this directory.
    add_guards(top_);
    store_.close();
    sync_disk(top_);
    layout_.end_task();
  }

 private:
  void adopt_as_namespace(const std::string& name) {
    const File home = layout_.loose.open_below(LoosePath{kAdoptedSlot, name}.relative(), kListable);
    {
      const WriteTransaction transaction(store_.index);
      Directories& directories = store_.catalog.directories;
      Directory& blobs = *directories.find(kBlobsRoot);
      if (!blobs.unindexed) {
        directories.mark_unindexed(blobs, true);
        store_.catalog.ensure_namespace(name);
        directories.make(blobs, name, attributes_of(home.stat()));
      }
    }
    store_.index.sync();
    for (const DirectoryEntry& entry : top_.list()) {
      if (!stays_in_place(entry.name)) move_entry(top_, entry.name, home, entry.name);
    }
  }

  void adopt_as_node() {
    trash_ = top_.find_below("trash", kListable);
    const std::vector<TrashPart> parts = trash_parts();
    // First, because the moves change the directories' mtimes.
    {
      const WriteTransaction transaction(store_.index);
      record_directories(parts);
    }
    store_.index.sync();

    if (examine(top_, kVerificationFile)) move_to_files(kVerificationFile);
    if (trash_) move_trash(parts);
    if (examine(top_, "blobs")) {
      move_entry(top_, "blobs", layout_.loose, std::to_string(kAdoptedSlot));
    }
    for (const DirectoryEntry& entry : top_.list()) {
      // Spill stays where a mount finds it.
      if (!stays_in_place(entry.name) && !name_before_spill(entry.name)) move_to_files(entry.name);
    }
  }

  std::vector<TrashPart> trash_parts() const {
    std::vector<TrashPart> parts;
    if (!trash_) return parts;
    // What has no day is trashed on the day that the adoption began, as a node would have it.
    const std::string today = format_day(from_timespec(examine(layout_.root, "format")->st_mtim));
    for (const std::string& namespace_name : subdirectories(trash_)) {
      for (const std::string& name : subdirectories(trash_.open_below(namespace_name, kListable))) {
        parts.push_back({is_day(name) ? name : today, namespace_name, name});
      }
    }
    // Sweeps are numbered by day, and a day moves before anything moves into it.
    std::ranges::sort(parts, {}, [](const TrashPart& part) {
      return std::tuple(part.day, part.namespace_name, part.name != part.day);
    });
    return parts;
  }

  void record_directories(const std::vector<TrashPart>& parts) IN_WRITE_TRANSACTION {
    Directories& directories = store_.catalog.directories;
    Directory& blobs = *directories.find(kBlobsRoot);
    Directory& trash = *directories.find(kTrashRoot);
    if (blobs.unindexed) return;
    if (const auto status = examine(top_, "blobs")) blobs.attributes = attributes_of(*status);
    directories.mark_unindexed(blobs, true);
    if (!trash_) return;
    trash.attributes = attributes_of(trash_.stat());
    directories.save(trash);
    for (const std::string& name : subdirectories(trash_)) {
      directories.make(trash, name, attributes_of(*examine(trash_, name)));
    }
    for (const auto& [day, namespace_name, name] : parts) {
      Directory& above = *directories.child(trash, namespace_name);
      if (directories.child(above, day) != nullptr) continue;
      const Attributes attributes =
          attributes_of(*examine(trash_, fmt::format("{}/{}", namespace_name, name)));
      directories.mark_unindexed(directories.make(above, day, attributes), true);
      adopted_sweep(store_.catalog, namespace_name, day);
    }
  }

  void move_trash(const std::vector<TrashPart>& parts) const {
    for (const auto& [day, namespace_name, name] : parts) {
      const File from = trash_.open_below(namespace_name, kListable);
      const File slot = layout_.loose.make_directories(std::to_string(home_slot(day)));
      if (name == day) {
        move_entry(from, name, slot, namespace_name);
        continue;
      }
      if (!examine(layout_.files, fmt::format(".trash/{}", kDayIndicatorFile))) {
        trash_.open_below(kDayIndicatorFile, O_RDONLY | O_CREAT, 0644);
      }
      move_entry(from, name, slot.make_directories(namespace_name), name);
    }
    const File others = layout_.files.open_below(".trash", kListable);
    for (const DirectoryEntry& entry : trash_.list()) {
      if (S_ISDIR(entry.type) && remove_if_hollow(trash_, entry.name)) continue;
      move_entry(trash_, entry.name, others, entry.name);
    }
    remove_if_hollow(top_, "trash");
  }

  void move_to_files(const std::string& name) const { move_entry(top_, name, layout_.files, name); }

  const File top_;
  Engine store_;
  const Layout& layout_;
  File trash_;  // empty once it has moved
};

void prepare_namespace(const Layout& layout, const std::string& name, const Attributes& like) {
  replace_file(layout.root, kAdoptedNamespaceFile, name);
  const File slot = layout.loose.make_directories(std::to_string(kAdoptedSlot));
  slot.make_directories(name);
  apply_attributes(slot, name, like);
  sync_disk(slot);
}

void note_absent_areas(const Layout& layout, const File& top) {
  for (const char* name : {"blobs", "trash"}) {
    if (examine(top, name) && !is_guard(top, name)) continue;
    replace_file(layout.root, absence_marker(name), "");
  }
}

void check_same_namespace(const File& top, const AdoptOptions& options) {
  const auto begun = adopted_namespace(top.open_below(kStoreDirectory, O_PATH | O_DIRECTORY));
  if (!options.namespace_name || options.namespace_name == begun) return;
  fail(EINVAL, "the adoption of {} was begun {}; finish it so", top.name(),
       begun ? "with --namespace " + *begun : "without --namespace");
}

}  // namespace

void adopt(const std::string& path, const AdoptOptions& options, const Clock& clock) {
  const File top = File::open(path, kListable);
  if (!examine(top, kStoreDirectory)) {
    check_adoptable(top, options);
    const Attributes before = attributes_of(top.stat());
    Layout::create_beside(path, options.init, kAdoptTask, [&](const Layout& layout) {
      Index::create(layout);
      if (options.namespace_name) return prepare_namespace(layout, *options.namespace_name, before);
      note_absent_areas(layout, top);
    });
  } else if (examine(top, fmt::format("{}/task", kStoreDirectory))) {
    check_same_namespace(top, options);
    check_unused(top);
  } else {
    fail(EEXIST, "{} is a store already", path);
  }
  Adopter(path, clock).run();
}

}  // namespace piecefs
