// The name table: a row for each name in each directory, holding its versions, newest first.
// A row may still list versions that are gone; the catalog's bitmaps say which.
#pragma once

#include <string>
#include <vector>

#include "fs/store/base/version.h"

namespace piecefs {

using Versions = std::vector<Version>;

// Keys sort by directory, so that listing one is a scan.
std::string directory_prefix(DirectoryId directory);
std::string name_key(const PieceName& name);
PieceName name_in_key(std::string_view key);

std::string encode_versions(const Versions& versions);
Versions decode_versions(std::string_view row);

}  // namespace piecefs
