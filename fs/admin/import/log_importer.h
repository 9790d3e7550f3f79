// Brings the pieces of a hashstore into a store, log by log.
//
// For each log: store its pieces, sync the store, bookmark the log, and only then delete it. So
// after a crash every piece is in the store or in its log, and a missing log is told from a
// finished one. A log is deleted only by a run that has itself checked the whole of it.
#pragma once

#include "fs/admin/import/hashstore.h"
#include "fs/admin/import/importer.h"
#include "fs/store/engine/engine.h"

namespace piecefs {

// Begins the names of the bookmarks that hold only until the store is next mounted.
constexpr std::string_view kCopyBookmarksPrefix = "copy-";

// `state` is the directory for bookmarks. To delete logs, the hashstore must be aside.
ImportReport import_logs(const Hashstore& hashstore, Engine& store, const File& state,
                         LogDeletion deletion, const ImportObserver& observer);

}  // namespace piecefs
