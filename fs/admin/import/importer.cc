#include "fs/admin/import/importer.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "fs/admin/import/log_importer.h"

namespace piecefs {
namespace {

constexpr const char* kImportTask = "import-hashstore";
// The store's directory for an import, and the files in it.
constexpr const char* kStateDirectory = "import";
constexpr const char* kSourceFile = "source";
constexpr const char* kDeletingFile = "deleting";

// Takes a node's storage directory as well as the hashstore/ in it.
File open_tree(const std::string& path) {
  File directory = File::open(path, O_RDONLY | O_DIRECTORY);
  File below = directory.find_below("hashstore", O_RDONLY | O_DIRECTORY);
  return below ? std::move(below) : std::move(directory);
}

File open_logs(const ImportOptions& options, const Layout& layout) {
  if (!options.directory.empty()) return open_tree(options.directory);
  File own = layout.files.find_below("hashstore", O_RDONLY | O_DIRECTORY);
  if (!own) fail(ENOENT, "{} has no hashstore/ of its own; say where it is", options.store);
  return own;
}

// Where the unfinished import reads from, if there is one.
std::optional<std::string> unfinished_source(const Layout& layout) {
  if (!layout.root.find_below("task", O_PATH)) return std::nullopt;
  return layout.root.make_directories(kStateDirectory)
      .open_below(kSourceFile, O_RDONLY)
      .read_all(kMiB);
}

// Once the store is mounted, the bookmarks of a copy no longer say what it holds.
void end_import(const Layout& layout) {
  const File state = layout.root.make_directories(kStateDirectory);
  for (const DirectoryEntry& entry : state.list()) {
    if (entry.name.starts_with(kCopyBookmarksPrefix)) state.remove(entry.name);
  }
  state.sync();
  layout.end_task();
  state.remove(kSourceFile);
  state.remove(kDeletingFile);
  unlinkat(layout.root.descriptor(), kStateDirectory, AT_REMOVEDIR);
}

}  // namespace

ImportReport import_hashstore(const ImportOptions& options, const Clock& clock,
                              const ImportObserver& observer) {
  Engine store(options.store, Settings::for_task(kImportTask), clock);
  File logs = open_logs(options, store.layout);
  const std::string source = std::filesystem::read_symlink(logs.proc_path());
  File tables = options.tables.empty() ? File() : open_tree(options.tables);
  Hashstore hashstore(std::move(logs), std::move(tables), options.tables_lost);

  const auto& satellites = hashstore.satellites();
  const bool any_aside = std::any_of(satellites.begin(), satellites.end(),
                                     [](const Satellite& satellite) { return satellite.aside(); });
  const auto unfinished = unfinished_source(store.layout);
  // A hashstore that is partly aside is known by that, even if its disk has a new mount point.
  if (unfinished && unfinished != source && !any_aside) {
    fail(EBUSY, "the import from {} has not finished; run it again, or --abandon it", *unfinished);
  }
  if (!unfinished && satellites.empty()) {
    fail(ENOENT, "{} is not a hashstore, or is empty: it has no satellite's directory", source);
  }

  const File state = store.layout.root.make_directories(kStateDirectory);
  replace_file(state, kSourceFile, source);
  if (!unfinished) state.remove(kDeletingFile);
  if (options.deletion != LogDeletion::kNone) replace_file(state, kDeletingFile, "");
  store.layout.begin_task(kImportTask);
  if (options.deletion != LogDeletion::kNone) hashstore.move_aside();
  try {
    const ImportReport report = import_logs(hashstore, store, state, options.deletion, observer);
    store.close();
    end_import(store.layout);
    return report;
  } catch (const Error& error) {
    if (error.code() != ENOSPC) throw;
    fail(ENOSPC, "{}. Nothing is lost: free some space{} and run the import again", error.what(),
         options.deletion == LogDeletion::kNone ? ", or add --delete-logs," : "");
  }
}

void abandon_import(const std::string& store) {
  const Layout layout(store, kImportTask);
  const auto source = unfinished_source(layout);
  if (!source) fail(EINVAL, "{} has no unfinished import", store);
  if (layout.root.make_directories(kStateDirectory).find_below(kDeletingFile, O_PATH)) {
    fail(EBUSY, "the import from {} deletes logs, so a node would miss pieces until it finishes",
         *source);
  }
  end_import(layout);
}

}  // namespace piecefs
