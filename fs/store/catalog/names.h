// The name table: a row for each name in each directory, holding its versions, newest first.
// A row may still list versions that are gone; the catalog's bitmaps say which.
#pragma once

#include <string>
#include <vector>

#include "fs/store/base/version.h"
#include "fs/store/catalog/spelling.h"
#include "fs/store/index/database.h"

namespace piecefs {

using Versions = std::vector<Version>;

// Keys sort by directory, so that listing one is a scan.
KeyRange names_in(DirectoryId directory);
std::string name_key(const PieceName& name);
// The same from a leaf as the ledger has it, and without making a string.
void make_name_key(std::string& key, DirectoryId directory, Spelling spelling,
                   std::string_view leaf);
PieceName name_in_key(std::string_view key);

std::string encode_versions(const Versions& versions);
Versions decode_versions(std::string_view row);

}  // namespace piecefs
