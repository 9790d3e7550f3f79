#include "fs/store/catalog/directories.h"

#include <algorithm>
#include <utility>

#include "fs/store/codec.h"

namespace piecefs {
namespace {

constexpr size_t kChildrenPerBatch = 256;

}  // namespace

PiecePath::PiecePath(std::string_view path) {
  for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
    route.push_back(path.substr(0, slash));
    path.remove_prefix(slash + 1);
  }
  leaf = path;
}

Directories::Directories(Index& index, const Attributes& root_attributes, uint64_t cache_bytes)
    : index_(index),
      rows_(index, root_attributes, cache_bytes),
      unindexed_(index, kUnindexedSet),
      forgotten_(index, "forgotten") {
  if (const auto row = index.get(DirectoryCounters::key())) Decoder{*row}(counters_);
}

Directory* Directories::find(DirectoryId id) {
  Directory* found = rows_.find(id);
  const bool may_be_cut_off = found != nullptr && found->parent != 0 && !forgotten_->empty();
  return may_be_cut_off && find(found->parent) == nullptr ? nullptr : found;
}

Directory& Directories::parent_of(const Directory& directory) {
  Directory* parent = rows_.find(directory.parent);
  if (parent == nullptr) fail_damaged_index("a directory has no parent");
  return *parent;
}

std::vector<Directory> Directories::children(const Directory& parent, std::string_view first_name,
                                             size_t most) {
  if (!parent.had_children) return {};
  return rows_.children(parent.id, first_name, most);
}

bool Directories::any_child(const Directory& parent,
                            const std::function<bool(const Directory&)>& test) {
  for (std::string first_name;;) {
    const std::vector<Directory> batch = children(parent, first_name, kChildrenPerBatch);
    if (std::ranges::any_of(batch, test)) return true;
    if (batch.size() < kChildrenPerBatch) return false;
    first_name = batch.back().name + '\0';
  }
}

void Directories::for_each_child(DirectoryId parent,
                                 const std::function<void(const Directory&)>& visit) {
  for (std::string first_name;;) {
    warm_children(parent, first_name, kChildrenPerBatch);
    ReadTransaction reading(index_);
    const Directory* found = find(parent);
    if (found == nullptr) return;
    const std::vector<Directory> batch = children(*found, first_name, kChildrenPerBatch);
    reading.end();
    std::ranges::for_each(batch, visit);
    if (batch.size() < kChildrenPerBatch) return;
    first_name = batch.back().name + '\0';
  }
}

void Directories::warm_children(DirectoryId parent, std::string_view first_name, size_t most) {
  rows_.warm(parent);
  ReadTransaction reading(index_);
  const Directory* found = find(parent);
  if (found == nullptr || !found->had_children) return;
  reading.end();
  rows_.warm_children(parent, first_name, most);
}

Directory* Directories::visible_child(const Directory& parent, std::string_view name) {
  Directory* found = child(parent, name);
  return found != nullptr && !found->hidden ? found : nullptr;
}

Directory& Directories::visible(DirectoryId id) {
  Directory* found = find(id);
  if (found == nullptr || found->hidden) fail(ENOENT, "the directory was removed");
  return *found;
}

Directory* Directories::follow(DirectoryId from, const Route& route) {
  Directory* at = find(from);
  for (const std::string_view name : route) {
    if (at != nullptr) at = child(*at, name);
  }
  return at;
}

std::optional<PieceName> Directories::name_at(const PiecePath& path) {
  const Directory* directory = follow(kBlobsRoot, path.route);
  if (directory == nullptr) return std::nullopt;
  return PieceName{directory->id, path.leaf};
}

Route Directories::route_to(const Directory& directory) {
  Route route;
  for (const Directory* at = &directory; at->parent != 0; at = &parent_of(*at)) {
    route.push_back(at->name);
  }
  std::ranges::reverse(route);
  return route;
}

bool Directories::in_trash(const Directory& directory) {
  return directory.parent == 0 ? directory.id == kTrashRoot : in_trash(parent_of(directory));
}

bool Directories::is_named_by(const Directory& directory, const std::optional<PieceId>& id) {
  if (directory.parent <= kTrashRoot) return false;
  const auto spelled = spelled_id(directory.name);
  return (spelled && (!id || spelled == id)) || is_named_by(parent_of(directory), id);
}

bool Directories::may_expire(const Directory& directory) {
  if (directory.parent <= kTrashRoot) return false;
  const bool is_hex =
      directory.name.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
  return (is_hex && directory.had_children) || is_named_by(directory, std::nullopt);
}

std::optional<View> Directories::view_of(const Directory& directory) {
  if (directory.parent == 0) return std::nullopt;
  if (!in_trash(directory)) return View{directory.id};
  Route route = route_to(directory);
  if (route.size() < 2) return std::nullopt;
  const std::string_view day = route[1];
  route.erase(route.begin() + 1);
  const Directory* twin = follow(kBlobsRoot, route);
  return twin != nullptr ? std::optional(View{twin->id, std::string(day)}) : std::nullopt;
}

std::string Directories::path_of(const PieceName& name) {
  const Directory* directory = find(name.directory);
  if (directory == nullptr) fail(ENOENT, "the directory of {} was removed", name.leaf);
  std::string path;
  for (const std::string_view step : route_to(*directory)) path.append(step).push_back('/');
  return path += name.leaf;
}

bool Directories::has_unindexed(const Directory& directory) {
  if (unindexed_->empty()) return false;
  return directory.unindexed || any_child(directory, [&](const Directory& child) IN_TRANSACTION {
           return has_unindexed(child);
         });
}

Directory& Directories::make(Directory& parent, std::string_view name,
                             const Attributes& attributes) {
  if (Directory* hidden = child(parent, name)) {
    hidden->attributes = attributes;
    hidden->hidden = false;
    save(*hidden);
    return *hidden;
  }
  if (!std::exchange(parent.had_children, true)) save(parent);
  const DirectoryId id = counters_.next_id++;
  ++counters_.count;
  save_counters();
  if (parent.unindexed) unindexed_.add(SeqSet(id));
  return rows_.insert({.id = id,
                       .parent = parent.id,
                       .name = std::string(name),
                       .attributes = attributes,
                       .unindexed = parent.unindexed});
}

void Directories::save_counters() { index_.put(DirectoryCounters::key(), encode(counters_)); }

Directory* Directories::make_route(DirectoryId root, const Route& route,
                                   const StepMaker& make_step) {
  Directory* at = find(root);
  for (size_t depth = 0; at != nullptr && depth < route.size(); ++depth) {
    Directory* below = child(*at, route[depth]);
    at = below != nullptr && !below->hidden ? below : make_step(*at, depth, below);
  }
  return at;
}

Directory& Directories::make_hidden(const Route& route, const Attributes& attributes) {
  const auto make_step = [&](Directory& parent, size_t depth, Directory* hidden)
                             IN_WRITE_TRANSACTION {
                               if (hidden != nullptr) return hidden;
                               Directory& made = make(parent, route[depth], attributes);
                               made.hidden = true;
                               mark_unindexed(made, false);
                               return &made;
                             };
  return *make_route(kBlobsRoot, route, make_step);
}

void Directories::mark_unindexed(Directory& directory, bool unindexed) {
  directory.unindexed = unindexed;
  if (unindexed) {
    unindexed_.add(SeqSet(directory.id));
  } else {
    unindexed_.remove(SeqSet(directory.id));
  }
  save(directory);
}

void Directories::save(const Directory& directory) { rows_.save(directory); }

void Directories::touch(Directory& directory, Time now) {
  directory.attributes.mtime = now;
  save(directory);
}

void Directories::pass_inode_on(Directory& directory, Directory& successor) {
  successor.inode_since_rename = directory.inode();
  directory.inode_since_rename = counters_.next_id++;
  save(successor);
  save(directory);
  save_counters();
}

void Directories::forget(Directory& directory) {
  erase(directory);
  save_counters();
}

void Directories::erase(const Directory& directory) {
  if (has_children(directory)) forgotten_.add(SeqSet(directory.id));
  unindexed_.remove(SeqSet(directory.id));
  --counters_.count;
  rows_.erase(directory);
}

bool Directories::erase_forgotten() {
  ReadTransaction reading(index_);
  if (forgotten_->empty()) return false;
  const DirectoryId parent = forgotten_->front();
  reading.end();
  rows_.warm_children(parent, "", kChildrenPerBatch);

  const WriteTransaction transaction(index_);
  const std::vector<Directory> batch = rows_.children(parent, "", kChildrenPerBatch);
  for (const Directory& directory : batch) erase(directory);
  if (batch.size() < kChildrenPerBatch) forgotten_.remove(SeqSet(parent));
  save_counters();
  return true;
}

}  // namespace piecefs
