// Makes a bare mount point safe: afterwards no upload can land in it. No file in it is deleted.
#pragma once

#include <string>

#include "util/file.h"

namespace piecefs {

// Guards the free names at `path`, and makes or moves no directory, as the mount may yet fail.
// Refuses, and changes nothing, where a mount would hide pieces or the store is another user's.
//
// If there is no store at `store_path`, the paths may be mistyped or its disk may be late. Then
// only an empty directory is guarded.
void guard_before_opening(const std::string& path, const std::string& store_path);

// Call it with the store's lock held. Makes the mount point if need be, and guards it. A node's
// directory in a guard's place becomes spill. Returns the mount point if it is sealed, and so has
// yet to be guarded, or else an empty File.
File claim_mount_point(const std::string& path, const std::string& store_path);

// Guards the names that are free or are empty directories, and moves nothing. A node's own
// directory is left alone.
void guard_unused_names(const File& bare);

}  // namespace piecefs
