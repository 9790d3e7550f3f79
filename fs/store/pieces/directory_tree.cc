#include "fs/store/pieces/directory_tree.h"

#include <algorithm>

#include "fs/store/pieces/stored_piece.h"

namespace piecefs {
namespace {

constexpr size_t kListingBatch = 512;

}  // namespace

Listing::Listing(Registry& registry, DirectoryId directory)
    : registry_(registry), directory_(directory) {
  const ReadTransaction transaction(registry.catalog.index);
  current_id_ = registry.track_listing(directory);
}

std::vector<ListedEntry> Listing::next() {
  std::vector<ListedEntry> entries;
  Index& index = registry_.catalog.index;
  while (phase_ == Phase::kDirectories && entries.empty()) {
    registry_.catalog.directories.warm_children(directory_, next_name_, kListingBatch);
    const ReadTransaction transaction(index);
    follow_rename();
    list_directories(entries);
  }
  while (phase_ == Phase::kPieces && entries.empty()) {
    index.warm({next_name_, names_in(view_.names).end}, kListingBatch);
    const ReadTransaction transaction(index);
    follow_rename();
    list_pieces(entries);
  }
  return entries;
}

void Listing::follow_rename() {
  if (directory_ == *current_id_) return;
  directory_ = *current_id_;
  Catalog& catalog = registry_.catalog;
  if (phase_ != Phase::kPieces || catalog.directories.find(directory_) == nullptr) return;
  next_name_.replace(0, names_in(view_.names).start.size(), names_in(directory_).start);
  view_.names = directory_;
  first_new_seq_ = catalog.namespace_of(directory_).next_seq;
}

void Listing::list_directories(std::vector<ListedEntry>& entries) {
  Catalog& catalog = registry_.catalog;
  const Directory* directory = catalog.directories.find(directory_);
  phase_ = Phase::kDone;
  if (directory == nullptr) return;
  const auto children = catalog.directories.children(*directory, next_name_, kListingBatch);
  for (const Directory& child : children) {
    if (!child.hidden) entries.push_back({child.name, child.inode(), child.id});
  }
  if (children.size() == kListingBatch) {
    next_name_ = children.back().name + '\0';
    phase_ = Phase::kDirectories;
    return;
  }
  const auto view = catalog.directories.view_of(*directory);
  if (!view) return;
  view_ = *view;
  next_name_ = names_in(view_.names).start;
  first_new_seq_ = catalog.namespace_of(view_.names).next_seq;
  phase_ = Phase::kPieces;
}

void Listing::list_pieces(std::vector<ListedEntry>& entries) {
  Catalog& catalog = registry_.catalog;
  const KeyRange rest{next_name_, names_in(view_.names).end};
  const Directory* directory = catalog.directories.find(directory_);
  phase_ = Phase::kDone;
  if (directory == nullptr) return;
  size_t rows = 0;
  catalog.index.scan(rest, [&](const Row& row) IN_TRANSACTION {
    if (++rows == kListingBatch) {
      next_name_ = row.key;
      phase_ = Phase::kPieces;
      return false;
    }
    const Versions versions = decode_versions(row.value);
    const auto shown =
        view_.live() ? catalog.live_among(versions) : catalog.trashed_among(versions, view_.day);
    // A client that renames each entry as it reads must not meet the new names, or it never ends.
    if (!shown || (shown->renamed_in && shown->seq >= first_new_seq_)) return true;
    std::string leaf = name_in_key(row.key).leaf;
    // Only in the trash can a piece and a directory have one name.
    if (view_.live() || catalog.directories.visible_child(*directory, leaf) == nullptr) {
      entries.push_back({std::move(leaf), shown->inode});
    }
    return true;
  });
  if (!view_.live()) return;
  for (auto draft = registry_.drafts.lower_bound(rest.start);
       draft != registry_.drafts.end() && draft->first < rest.end &&
       (phase_ == Phase::kDone || draft->first < next_name_);
       ++draft) {
    entries.push_back({name_in_key(draft->first).leaf, draft->second->inode()});
  }
}

std::optional<Attributes> DirectoryTree::attributes(DirectoryId directory) {
  catalog_.directories.warm(directory);
  const ReadTransaction transaction(catalog_.index);
  const Directory* found = catalog_.directories.find(directory);
  return found != nullptr && !found->hidden ? std::optional(found->attributes) : std::nullopt;
}

void DirectoryTree::change_attributes(DirectoryId directory,
                                      const std::function<void(Attributes&)>& change) {
  const WriteTransaction transaction(catalog_.index);
  Directory& found = catalog_.directories.visible(directory);
  change(found.attributes);
  catalog_.directories.save(found);
}

std::string DirectoryTree::path(DirectoryId directory) {
  const ReadTransaction transaction(catalog_.index);
  const Directory& found = catalog_.directories.visible(directory);
  return found.parent == 0 ? "." : catalog_.directories.path_of({found.parent, found.name});
}

Listing DirectoryTree::list(DirectoryId directory) {
  indexer_.index_directory(directory);
  return {registry_, directory};
}

bool DirectoryTree::is_empty(DirectoryId directory) {
  return !indexer_.index_directory(directory) && list(directory).next().empty();
}

bool DirectoryTree::awaits_indexing(const Sweep& sweep) const {
  const Directory* day = catalog_.directories.follow(kTrashRoot, {sweep.namespace_name, sweep.day});
  return day != nullptr && catalog_.directories.has_unindexed(*day);
}

bool DirectoryTree::shows_piece(const Directory& parent, std::string_view name) {
  const auto view = catalog_.directories.view_of(parent);
  if (!view) return false;
  const PieceName piece{view->names, std::string(name)};
  return view->live() ? registry_.has_piece(piece)
                      : catalog_.trashed_among(catalog_.versions_of(piece), view->day).has_value();
}

Directory& DirectoryTree::show(Directory& parent, std::string_view name,
                               const Attributes& attributes) {
  if (parent.id == kBlobsRoot) catalog_.ensure_namespace(name);
  catalog_.contest(catalog_.versions_of({parent.id, std::string(name)}));
  catalog_.directories.touch(parent, catalog_.clock.now());
  return catalog_.directories.make(parent, name, attributes);
}

DirectoryNumbers DirectoryTree::make(DirectoryId parent, std::string_view name,
                                     const Attributes& attributes) {
  indexer_.index_name({parent, std::string(name)});
  const WriteTransaction transaction(catalog_.index);
  Directory& above = catalog_.directories.visible(parent);
  if (catalog_.directories.visible_child(above, name) != nullptr || shows_piece(above, name)) {
    fail(EEXIST, "{} exists", name);
  }
  if (catalog_.directories.path_of({parent, std::string(name)}).size() > kLongestPathBytes) {
    fail(ENAMETOOLONG, "a path is at most {} bytes", kLongestPathBytes);
  }
  const Directory& made = show(above, name, attributes);
  return {made.id, made.inode()};
}

Directory* DirectoryTree::make_route(const Route& route,
                                     const std::function<Attributes(size_t)>& for_depth) {
  const auto make_step = [&](Directory& parent, size_t depth, Directory* hidden)
                             IN_WRITE_TRANSACTION -> Directory* {
    if (shows_piece(parent, route[depth])) return nullptr;
    return &show(parent, route[depth], hidden != nullptr ? hidden->attributes : for_depth(depth));
  };
  return catalog_.directories.make_route(kBlobsRoot, route, make_step);
}

void DirectoryTree::remove(DirectoryId parent, std::string_view name) {
  Directories& directories = catalog_.directories;
  const auto find = [&]() IN_TRANSACTION -> Directory& {
    Directory* found = directories.visible_child(directories.visible(parent), name);
    if (found == nullptr) fail(ENOENT, "there is no directory {}", name);
    return *found;
  };
  const auto refuse = [&] { fail(ENOTEMPTY, "{} is not empty", name); };
  // An adopted directory stays on the disk, where an unindexed parent would find it again.
  indexer_.index_directory(parent);
  ReadTransaction reading(catalog_.index);
  const DirectoryId doomed = find().id;
  reading.end();
  // The listing also reads the directory's rows from disk, before they are needed under the lock.
  if (!is_empty(doomed)) refuse();

  const WriteTransaction transaction(catalog_.index);
  Directory& directory = find();
  const auto is_visible = [](const Directory& child) { return !child.hidden; };
  if (directories.any_child(directory, is_visible)) refuse();
  const auto view = directories.view_of(directory);
  const bool live = view && view->live();
  if (live && registry_.has_draft_in(directory.id)) refuse();
  Versions remaining;
  catalog_.index.scan(names_in(view ? view->names : 0), [&](const Row& row) IN_TRANSACTION {
    Versions versions = decode_versions(row.value);
    if (live ? catalog_.live_among(versions) : catalog_.trashed_among(versions, view->day)) {
      refuse();
    }
    catalog_.drop_stale(versions);
    if (live) remaining.insert(remaining.end(), versions.begin(), versions.end());
    return true;
  });

  directories.touch(*directories.find(parent), catalog_.clock.now());
  if (remaining.empty() && !directories.has_children(directory))
    return directories.forget(directory);
  catalog_.contest(remaining);
  directory.hidden = true;
  directories.save(directory);
}

}  // namespace piecefs
