// Tells what a node has left in a bare mount point from a user's own files.
#pragma once

#include <optional>
#include <string>

#include "util/file.h"

namespace piecefs {

bool has_directory(const File& parent, const std::string& name);
bool has_filled_directory(const File& parent, const std::string& name);

// An entry at the top of the mount point that no upload makes, if there is one.
std::optional<std::string> find_users_entry(const File& bare);

enum class Maker { kNode, kUser, kBoth };
// Whose files the directory in a guard's place has. Without any it counts as a node's.
Maker find_maker(const File& bare, const std::string& name);

// Whether a hashstore may have pieces. Its other files outlast an import.
bool has_filled_log(const File& hashstore);
// Whether the entry is spill, or a directory in a guard's place, and may have pieces.
bool may_hold_uploads(const File& bare, const DirectoryEntry& entry);

}  // namespace piecefs
