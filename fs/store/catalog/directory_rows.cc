#include "fs/store/catalog/directory_rows.h"

#include "fs/store/codec.h"

namespace piecefs {
namespace {

// With a long name, and its nodes in the line and the maps.
constexpr uint64_t kBytesPerCachedDirectory = 450;

std::string child_key(DirectoryId parent, std::string_view name) {
  return key_in(Table::kDirectories, encode(parent)).append(name);
}

std::string id_key(DirectoryId id) { return key_in(Table::kDirectoryIds, encode(id)); }

KeyRange children_from(DirectoryId parent, std::string_view first_name) {
  return KeyRange::under(child_key(parent, ""), child_key(parent, first_name));
}

// Returns the name.
std::string_view split_child_key(std::string_view key, DirectoryId& parent) {
  Decoder decoder(key.substr(1));
  decoder(parent);
  return decoder.rest();
}

Directory directory_in(const Row& row) {
  auto directory = decode<Directory>(row.value);
  directory.name = split_child_key(row.key, directory.parent);
  return directory;
}

}  // namespace

Directory Directory::root(DirectoryId id, const Attributes& attributes) {
  return {.id = id, .name = id == kBlobsRoot ? "blobs" : ".trash", .attributes = attributes};
}

std::pair<std::string, std::string> directory_row(const Directory& directory) {
  return {child_key(directory.parent, directory.name), encode(directory)};
}

std::pair<std::string, std::string> directory_id_row(const Directory& directory) {
  return {id_key(directory.id), child_key(directory.parent, directory.name)};
}

DirectoryRows::DirectoryRows(Index& index, const Attributes& root_attributes, uint64_t cache_bytes)
    : index_(index),
      most_cached_(cache_bytes / kBytesPerCachedDirectory),
      roots_{Directory::root(kBlobsRoot, root_attributes),
             Directory::root(kTrashRoot, root_attributes)} {
  for (Directory& root : roots_) {
    if (const auto row = index.get(child_key(0, root.name))) Decoder{*row}(root);
  }
}

Directory* DirectoryRows::find_cached(DirectoryId id) {
  if (id == kBlobsRoot || id == kTrashRoot) return &roots_[id - kBlobsRoot];
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? &use(found->second) : nullptr;
}

Directory* DirectoryRows::find(DirectoryId id) {
  if (Directory* cached = find_cached(id)) return cached;
  const auto key = index_.get(id_key(id));
  return key ? find_by_key(*key) : nullptr;
}

Directory* DirectoryRows::child(const Directory& parent, std::string_view name) {
  return parent.had_children ? find_by_key(child_key(parent.id, name)) : nullptr;
}

Directory* DirectoryRows::find_by_key(const std::string& key) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) return &use(found->second);
  const auto value = index_.get(key);
  return value ? &cache(directory_in({key, *value})) : nullptr;
}

std::vector<Directory> DirectoryRows::children(DirectoryId parent, std::string_view first_name,
                                               size_t most) const {
  std::vector<Directory> found;
  index_.scan(children_from(parent, first_name), [&](const Row& row) {
    found.push_back(directory_in(row));
    return found.size() < most;
  });
  return found;
}

Directory& DirectoryRows::use(Line::iterator cached) {
  cached->last_transaction = index_.transaction_number();
  line_.splice(line_.end(), line_, cached);
  return cached->directory;
}

Directory& DirectoryRows::cache(Directory directory) {
  // This transaction may still point to those that it has used.
  while (line_.size() > most_cached_ &&
         line_.front().last_transaction != index_.transaction_number()) {
    uncache(line_.begin());
  }
  const auto cached = line_.insert(line_.end(), {std::move(directory)});
  by_id_[cached->directory.id] = cached;
  by_key_[child_key(cached->directory.parent, cached->directory.name)] = cached;
  return use(cached);
}

void DirectoryRows::uncache(Line::iterator cached) {
  by_id_.erase(cached->directory.id);
  by_key_.erase(child_key(cached->directory.parent, cached->directory.name));
  line_.erase(cached);
}

Directory& DirectoryRows::insert(const Directory& directory) {
  auto [key, value] = directory_id_row(directory);
  index_.put(std::move(key), std::move(value));
  save(directory);
  return cache(directory);
}

void DirectoryRows::save(const Directory& directory) {
  auto [key, value] = directory_row(directory);
  index_.put(std::move(key), std::move(value));
}

void DirectoryRows::erase(const Directory& directory) {
  index_.erase(child_key(directory.parent, directory.name));
  index_.erase(id_key(directory.id));
  if (const auto found = by_id_.find(directory.id); found != by_id_.end()) uncache(found->second);
}

DirectoryId DirectoryRows::warm_one(DirectoryId id) {
  index_.warm(KeyRange::of_key(id_key(id)));
  ReadTransaction reading(index_);
  const auto key = index_.get(id_key(id));
  if (!key) return 0;
  DirectoryId parent = 0;
  split_child_key(*key, parent);
  const bool has_parent = find_cached(parent) != nullptr;
  reading.end();
  index_.warm(KeyRange::of_key(*key));
  return has_parent ? 0 : parent;
}

void DirectoryRows::warm(DirectoryId id, std::optional<std::string_view> child_name) {
  ReadTransaction reading(index_);
  const Directory* cached = find_cached(id);
  DirectoryId missing = cached == nullptr ? id : 0;
  const bool may_have_child = child_name && (cached == nullptr || cached->had_children);
  const bool lacks_child = may_have_child && !by_key_.contains(child_key(id, *child_name));
  reading.end();
  while (missing != 0) missing = warm_one(missing);
  if (lacks_child) index_.warm(KeyRange::of_key(child_key(id, *child_name)));
}

void DirectoryRows::warm_children(DirectoryId parent, std::string_view first_name,
                                  size_t most) const {
  index_.warm(children_from(parent, first_name), most);
}

}  // namespace piecefs
