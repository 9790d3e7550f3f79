// Brings the files of an adopted directory into the index, in the background and on demand.
//
// A directory that is marked `unindexed` may have entries in its home slot that the index lacks.
// Whatever uses a name there indexes it first, so clients cannot tell. Indexing an entry again does
// nothing, and the mark goes last, so a crash loses only work.
#pragma once

#include "fs/store/pieces/registry.h"

namespace piecefs {

// With the pages that a commit copies, and its share of the journal.
constexpr uint64_t kIndexBytesPerPiece = 300;

// Thread-safe. A failure of the disk comes out as EIO.
class Indexer {
 public:
  Indexer(Registry& registry, Health& health, const Layout& layout);

  // `on_rest` is called when all is indexed but what cannot be, which is tried again later.
  void start(std::function<void()> on_rest);
  void stop() { worker_.stop(); }

  // Whether any directory may still be marked. Once false, it stays so.
  bool unfinished() const { return unfinished_; }
  // Whether the first pass over them is still to end.
  bool busy() const { return busy_; }

  // These take directories as clients see them, so also those of the trash.
  void index_name(const PieceName& name) OUTSIDE_TRANSACTION;
  // Returns whether it found entries that are neither pieces nor directories.
  bool index_directory(DirectoryId directory) OUTSIDE_TRANSACTION;
  // Goes on past failures, which the status names.
  void index_trash() OUTSIDE_TRANSACTION;

 private:
  struct Source;
  enum class Pace { kAtOnce, kBackground };

  void index_marked(Pace pace);
  // 0 if there is none.
  DirectoryId next_marked(DirectoryId after, bool in_trash);
  // Empty unless the directory is marked.
  std::optional<Source> locate(DirectoryId directory);
  std::optional<Source> open_source(DirectoryId directory);
  bool index_all(DirectoryId directory, Pace pace);
  void make_room(size_t pieces);
  void index_entries(Source& source, std::span<const DirectoryEntry> entries);
  void move_to_others(Source& source, const std::string& name);
  DirectoryId index_twin(const Source& source);

  void record(const Source& source, const std::vector<std::string>& names) IN_WRITE_TRANSACTION;
  Directory& make_twin(const Source& source) IN_WRITE_TRANSACTION;
  void record_pieces(const Source& source, std::vector<NamedVersion> pieces) IN_WRITE_TRANSACTION;

  Registry& registry_;
  Catalog& catalog_;
  Health& health_;
  const Layout& layout_;

  std::atomic<bool> unfinished_;
  std::atomic<bool> busy_;
  std::mutex others_mutex_;  // one thread at a time moves entries to files/
  size_t uncommitted_ = 0;   // pieces; only the worker uses it
  Worker worker_;
};

// Finds or makes the sweep that stands for a day of the old trash.
Sweep& adopted_sweep(Catalog& catalog, const std::string& namespace_name,
                     const std::string& day) IN_WRITE_TRANSACTION;

}  // namespace piecefs
