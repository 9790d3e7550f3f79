// A store's directory, opened and locked. docs/format.md describes what is in it.
//
// Everything is reached through these descriptors and never by path again, so the store's
// directory may be covered by its own mount.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "fs/store/places.h"
#include "fs/store/settings.h"
#include "util/file.h"

namespace piecefs {

constexpr int kFormatVersion = 2;
// kStoreDirectory's names while it is being made, and while it is being deleted.
constexpr const char* kUnfinishedDirectory = ".piecefs.new";
constexpr const char* kDiscardedDirectory = ".piecefs.old";
// In the index's directory, while a migration writes a new index there.
constexpr const char* kNextIndexDirectory = "next";

class Layout : public Places {
 public:
  // Makes a store in a new or empty directory. `fill` completes it, and it appears only then.
  static void create(const std::string& path, const InitOptions& options,
                     const std::function<void(const Layout&)>& fill);
  // The same beside whatever the directory holds, with `task` begun.
  static void create_beside(const std::string& path, const InitOptions& options,
                            const std::string& task,
                            const std::function<void(const Layout&)>& fill);
  // Deletes a store's own directory, and its index wherever that is.
  static void discard(const std::string& directory);

  // Refuses a directory that is not a store, is of a later format, or is in use.
  // So it does one that a command other than `task` has left half done.
  explicit Layout(const std::string& path, const std::string& task = "")
      : Layout(path, kStoreDirectory, task) {}

  // Between these two calls, across any crash, only that command can open the store.
  void begin_task(const std::string& task) const;
  void end_task() const;

  // After a change of `store_id`.
  void save_format() const;
  void discard_next_index() const;
  // Durably marks the store as one of kFormatVersion, which earlier releases refuse.
  void mark_as_current_format();

  int version = 0;  // of the format
  uint64_t store_id = 0;
  bool packs_allowed = true;

  File index;  // LMDB, the journal and the ballast; maybe on another disk
  File packs;  // packed pieces
  File loose;  // loose pieces

 private:
  Layout(const std::string& path, const std::string& directory_name, const std::string& task);
  void read_format(const std::string& path);
};

}  // namespace piecefs
