// An open store: its parts, built in the order in which they depend on each other.
#pragma once

#include "fs/store/collect/janitor.h"
#include "fs/store/collect/sweeper.h"
#include "fs/store/pieces/pieces.h"
#include "fs/store/recovery/recovery.h"

namespace piecefs {

class Store {
 public:
  static void create(const std::string& path, const InitOptions& options = {});

  // Recovers from a crash if there was one, and starts the background work.
  Store(const std::string& path, const Settings& store_settings, const Clock& store_clock);
  ~Store();

  // Ends the background work and makes everything durable. Unlike the destructor, it can fail.
  void close();

  // Call before closing the files that are open when the mount ends.
  void note_ending(Ending ending) { registry.ending = ending; }

  // Call after an I/O error, which may be one bad sector or a disk that is gone.
  void stop_if_disk_is_gone(std::string_view cause) noexcept;

  const Settings settings;
  const Clock& clock;
  const Layout layout;
  Health health;
  Space space;
  Contents contents;
  Index index;
  Worker chores;
  Catalog catalog;
  Registry registry;
  Indexer indexer;
  Folders folders;
  Pieces pieces;
  Trash trash;
  RecoveryReport recovery;
  std::optional<Sweeper> sweeper;  // these two are set once recovery is done
  std::optional<Janitor> janitor;
};

}  // namespace piecefs
