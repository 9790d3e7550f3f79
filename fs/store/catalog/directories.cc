#include "fs/store/catalog/directories.h"

#include <algorithm>

#include "fs/store/codec.h"

namespace piecefs {
namespace {

std::string directory_key(DirectoryId id) { return key_in(Table::kDirectories, encode(id)); }

// Ids are never used again: the ledger and the kernel may remember one that was forgotten.
std::string next_id_key() { return key_in(Table::kCounters, "directory"); }

}  // namespace

PiecePath::PiecePath(std::string_view path) {
  for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
    route.push_back(path.substr(0, slash));
    path.remove_prefix(slash + 1);
  }
  leaf = path;
}

Directories::Directories(Index& index, const Attributes& root_attributes) : index_(index) {
  for (const DirectoryId root : {kBlobsRoot, kTrashRoot}) {
    all_[root] = {.id = root, .attributes = root_attributes};
  }
  if (const auto next = index.get(next_id_key())) next_id_ = decode<DirectoryId>(*next);
  index.for_each(Table::kDirectories, [&](const Row& row) {
    const auto id = decode<DirectoryId>(row.key);
    Directory& directory = all_[id];
    directory.id = id;
    Decoder{row.value}(directory);
    if (directory.unindexed) unindexed_.insert(id);
    if (directory.parent != 0) all_[directory.parent].children[directory.name] = id;
  });
}

Directory* Directories::find(DirectoryId id) {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : &found->second;
}

Directory* Directories::child(const Directory& parent, std::string_view name) {
  const auto found = parent.children.find(name);
  return found == parent.children.end() ? nullptr : find(found->second);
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
  for (const Directory* at = &directory; at->parent != 0; at = &all_.at(at->parent)) {
    route.push_back(at->name);
  }
  std::ranges::reverse(route);
  return route;
}

bool Directories::in_trash(const Directory& directory) {
  return directory.parent == 0 ? directory.id == kTrashRoot : in_trash(all_.at(directory.parent));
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

std::vector<DirectoryId> Directories::hidden() const {
  std::vector<DirectoryId> ids;
  for (const auto& [id, directory] : all_) {
    if (directory.hidden) ids.push_back(id);
  }
  return ids;
}

bool Directories::has_unindexed(const Directory& directory) const {
  if (unindexed_.empty()) return false;
  return directory.unindexed || std::ranges::any_of(directory.children, [&](const auto& child) {
           return has_unindexed(all_.at(child.second));
         });
}

Directory& Directories::make(Directory& parent, std::string_view name,
                             const Attributes& attributes) {
  Directory* made = child(parent, name);
  if (made == nullptr) {
    const DirectoryId id = next_id_++;
    index_.put(next_id_key(), encode(next_id_));
    made = &(all_[id] = {.id = id, .parent = parent.id, .name = std::string(name)});
    parent.children[made->name] = id;
    made->unindexed = parent.unindexed;
    if (made->unindexed) unindexed_.insert(id);
  }
  made->attributes = attributes;
  made->hidden = false;
  save(*made);
  return *made;
}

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
  unindexed_.erase(directory.id);
  if (unindexed) unindexed_.insert(directory.id);
  save(directory);
}

void Directories::save(const Directory& directory) {
  index_.put(directory_key(directory.id), encode(directory));
}

void Directories::touch(Directory& directory, Time now) {
  directory.attributes.mtime = now;
  save(directory);
}

void Directories::forget(Directory& directory) {
  while (!directory.children.empty()) forget(all_.at(directory.children.begin()->second));
  const DirectoryId id = directory.id;
  index_.erase(directory_key(id));
  all_.at(directory.parent).children.erase(directory.name);
  unindexed_.erase(id);
  all_.erase(id);
}

}  // namespace piecefs
