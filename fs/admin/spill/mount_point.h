// Makes a bare mount point safe: afterwards no upload can land in it. Nothing in it is deleted.
#pragma once

#include <string>

namespace piecefs {

// Guards the directory at `path`, making it if need be. A directory in a guard's place becomes
// spill. Refuses, and changes nothing, where such a directory is evidently not spill.
//
// If there is no store at `store_path`, the paths may be mistyped or its disk may be late. Then
// only an empty directory is guarded, and none is made.
void guard_mount_point(const std::string& path, const std::string& store_path);

// Guards the free names and moves nothing. A node's own directory is left alone.
void guard_free_names(const std::string& path);

}  // namespace piecefs
