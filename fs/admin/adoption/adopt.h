// Makes a store of a directory that holds pieces already, by renaming its top levels.
#pragma once

#include "fs/store/settings.h"
#include "util/clock.h"

namespace piecefs {

struct AdoptOptions {
  InitOptions init;
  // If set, all of the directory becomes this namespace. Otherwise its blobs/ has the namespaces.
  std::optional<std::string> namespace_name;
  bool hide_xattrs = false;
};

// Reads and copies no piece: the first mount indexes them. After an interruption the store does not
// open until this has run again.
void adopt(const std::string& path, const AdoptOptions& options, const Clock& clock);

}  // namespace piecefs
