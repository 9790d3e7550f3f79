#include "fs/store/recovery.h"

#include <algorithm>

#include "fs/store/pieces/pieces.h"

namespace piecefs {
namespace {

// The directories of a piece's path, and its leaf as the last.
Route split_route(std::string_view path) {
  Route route;
  for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
    route.push_back(path.substr(0, slash));
    path.remove_prefix(slash + 1);
  }
  route.push_back(path);
  return route;
}

class NoteSettler {
 public:
  NoteSettler(Registry& registry, Folders& folders, Trash& trash, const LooseFiles::LeftNote& note)
      : registry_(registry),
        catalog_(registry.catalog),
        folders_(folders),
        trash_(trash),
        note_(note),
        route_(split_route(note.file.path)),
        name_{0, std::string(route_.back())} {
    route_.pop_back();
  }

  void settle() {
    LooseFiles& loose = registry_.contents.loose;
    const File file = loose.find(note_.file, O_PATH);
    if (!file) return loose.remove_empty_directories(note_.file);
    const struct stat status = file.stat();
    if (!S_ISREG(status.st_mode)) return;
    if (const auto owner = find_owner()) {
      if (note_.intent != LooseFiles::Intent::kDraft) catch_up(*owner, status);
    } else if (note_.intent == LooseFiles::Intent::kKeep) {
      take_in(status);
    } else {
      loose.remove(note_.file);
      loose.remove_empty_directories(note_.file);
    }
  }

 private:
  std::optional<Version> find_owner() {
    const Directory* directory = catalog_.directories.follow(kBlobsRoot, route_);
    if (directory == nullptr) return std::nullopt;
    name_.directory = directory->id;
    const Versions versions = catalog_.versions_of(name_);
    const auto found =
        std::ranges::find(versions, Location::in_slot(note_.file.slot), &Version::location);
    return found != versions.end() ? std::optional(*found) : std::nullopt;
  }

  // The file was being changed in place.
  void catch_up(const Version& owner, const struct stat& status) {
    Version version = version_of_file(catalog_, status, note_.file.slot);
    const Time mtime = version.attributes.mtime;
    if (!catalog_.is_live(owner.seq)) return;
    if (version.size == owner.size && mtime == owner.attributes.mtime) return;
    version.inode = owner.inode;
    version.attributes = owner.attributes;
    version.attributes.mtime = mtime;
    catalog_.remove(name_, owner, Catalog::Bytes::kKeep);
    catalog_.add(name_, version);
  }

  // The file was renamed in, and the journal did not hear of it.
  void take_in(const struct stat& status) {
    const Directory* directory =
        folders_.make_route(route_, catalog_.directories.find(kBlobsRoot)->attributes);
    if (directory == nullptr ||
        catalog_.directories.visible_child(*directory, name_.leaf) != nullptr) {
      return registry_.contents.report(
          note_.file.path,
          Error(EEXIST, "its name is taken, so it stays at loose/" + note_.file.relative()));
    }
    name_.directory = directory->id;
    // Nothing says that the newcomer reached the disk whole, so what it replaces is not deleted.
    if (const auto live = catalog_.live_among(catalog_.versions_of(name_))) {
      trash_.add_renamed(name_, *live, format_day(catalog_.clock.now()));
    }
    Version version = version_of_file(catalog_, status, note_.file.slot);
    catalog_.add(name_, version);
  }

  Registry& registry_;
  Catalog& catalog_;
  Folders& folders_;
  Trash& trash_;
  const LooseFiles::LeftNote& note_;
  Route route_;
  PieceName name_;
};

}  // namespace

void settle_loose_files(Registry& registry, Folders& folders, Trash& trash) {
  Contents& contents = registry.contents;
  // A path may have notes of several kinds, and keeping wins.
  using enum LooseFiles::Intent;
  for (const auto intent : {kKeep, kChange, kDraft}) {
    for (const LooseFiles::LeftNote& note : contents.loose.left_by_last_mount()) {
      if (note.intent != intent) continue;
      contents.loose.mark_unsynced();
      contents.tolerating(note.file.path, [&] {
        registry.catalog.index.change(
            [&] { NoteSettler(registry, folders, trash, note).settle(); });
      });
    }
  }
}

}  // namespace piecefs
