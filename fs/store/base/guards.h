// Guards: regular files with the names of a node's directories, in a directory that a mount covers.
//
// A node whose mount has gone makes its directories afresh and goes on acknowledging uploads. Below
// a regular file it gets ENOTDIR instead, even as root. A user's own file of such a name does the
// same job, and is never changed or removed.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "util/file.h"

namespace piecefs {

// temp/ needs none: an upload there is acknowledged only once it has moved into blobs/.
constexpr std::array<const char*, 3> kGuardedNames{"blobs", "trash", "hashstore"};

// Whether not even root can make an entry there.
bool is_sealed(const File& directory);
// Whether piecefs made the entry.
bool is_guard(const File& directory, const std::string& name);
// Does nothing if the name is taken. Durable once the directory is synced.
void make_guard(const File& directory, const std::string& name);
// Durably guards the names that are free, unless the directory is sealed.
void add_guards(const File& directory);
void remove_guards(const File& directory);

// Spill is a directory that stood in a guard's place. It waits beside the guard under such a name.
std::string new_spill_name(std::string_view guarded_name);
// The name that it had, or empty if `name` is not one of spill.
std::optional<std::string> name_before_spill(std::string_view name);

}  // namespace piecefs
