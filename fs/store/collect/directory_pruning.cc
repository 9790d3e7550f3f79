#include "fs/store/collect/directory_pruning.h"

#include "util/directory.h"

namespace piecefs {
namespace {

constexpr size_t kNamesWarmed = 1024;

}  // namespace

DirectoryPruning::DirectoryPruning(Registry& registry, const Layout& layout,
                                   std::span<const FreedVersion> freed)
    : registry_(registry), catalog_(registry.catalog), layout_(layout) {
  std::map<DirectoryId, std::optional<PieceId>> directories;
  ReadTransaction reading(catalog_.index);
  for (const FreedVersion& version : freed) {
    std::optional<PieceId>& expired = directories[version.directory];
    if (catalog_.expired().contains(version.seq)) expired = version.id;
  }
  reading.end();
  for (const auto& [id, expired] : directories) consider(id, expired);
}

void DirectoryPruning::consider(DirectoryId id, const std::optional<PieceId>& expired) {
  catalog_.directories.warm(id);
  ReadTransaction reading(catalog_.index);
  const Directory* directory = catalog_.directories.find(id);
  if (directory == nullptr) return;
  const bool may_go =
      expired && (is_pruned(*directory) || catalog_.directories.is_named_by(*directory, expired));
  // Any may be hidden by the time of apply().
  candidates_[id] = may_go ? expired : std::nullopt;
  if (!directory->hidden && !may_go) return;
  reading.end();
  catalog_.index.warm(names_in(id), kNamesWarmed);
}

bool DirectoryPruning::is_pruned(const Directory& directory) {
  const Route route = catalog_.directories.route_to(directory);
  return route.size() > 1 && catalog_.rules.of(route.front())->prune;
}

bool DirectoryPruning::fans_out_to(const Directory& directory, const PieceId& id) {
  const std::string hex = to_hex(id);
  const Route route = catalog_.directories.route_to(directory);
  std::string digits;
  for (size_t depth = route.size(); depth > 1; --depth) {
    digits.insert(0, lower_case(route[depth - 1]));
    if (hex.starts_with(digits)) return true;
  }
  return false;
}

bool DirectoryPruning::is_unused(const Directory& directory) {
  if (directory.unindexed || registry_.has_draft_in(directory.id)) return false;
  if (catalog_.directories.has_children(directory)) return false;
  bool has_versions = false;
  catalog_.index.scan(names_in(directory.id), [&](const Row& row) IN_TRANSACTION {
    Versions versions = decode_versions(row.value);
    catalog_.drop_stale(versions);
    has_versions = !versions.empty();
    return !has_versions;
  });
  if (has_versions) return false;
  if (directory.hidden) return true;
  // What is no piece, such as a symbolic link, shows only while its directory does.
  const std::string path = catalog_.directories.path_of({directory.parent, directory.name});
  try {
    return remove_if_hollow(layout_.files, "blobs/" + path);
  } catch (const Error&) {
    return false;
  }
}

void DirectoryPruning::apply() {
  Directories& directories = catalog_.directories;
  for (const auto& [id, expired] : candidates_) {
    for (Directory* directory = directories.find(id); directory != nullptr;) {
      const bool is_its_own =
          expired && (is_pruned(*directory) || directories.is_named_by(*directory, expired) ||
                      fans_out_to(*directory, *expired));
      const bool may_go = directory->hidden || is_its_own;
      if (!may_go || !is_unused(*directory)) break;
      Directory* parent = directories.find(directory->parent);
      if (!directory->hidden) directories.touch(*parent, catalog_.clock.now());
      directories.forget(*directory);
      directory = parent;
    }
  }
}

}  // namespace piecefs
