// The first half of an eject: every indexed piece becomes a plain file.
//
// A loose piece in its home slot stays there, so the adopted part of a store costs no writes. Any
// other goes to the staging directory, where no path can be in another version's way. The index
// does not change: a cursor says how far the files are durable, and packs are freed behind it.
#pragma once

#include "fs/admin/adoption/eject.h"
#include "fs/store/engine/engine.h"

namespace piecefs {

// Below the store's own directory. It has blobs/, trash/ and kSetAsideDirectory.
constexpr const char* kStagingDirectory = "ejected";

// The store must be at rest: no chores, and nothing left to free.
class Unpacker {
 public:
  Unpacker(Engine& store, EjectReport& report);

  // Refuses if the disk has too few inodes for the packed pieces.
  static void check_inodes(Engine& store);
  void run(const EjectProgress& progress);

 private:
  struct Cursor {
    Seq freed = 0;    // the packed versions below this are holes
    Seq durable = 0;  // the versions below this are plain files
  };
  struct Departure;
  struct Extent {
    uint64_t address = 0;
    uint64_t blocks = 0;
  };

  void read_ahead(const LedgerBlock& block, size_t row);
  void release(const LedgerRow& row);
  Departure plan(const LedgerRow& row);
  void unpack(Departure& piece);
  void move_loose(const Departure& piece);
  static std::string aside_path(const Departure& piece);
  File make_target_directory(const Departure& piece);
  void note_record(const Location& location, uint64_t size);
  void finish_batch(Seq next);

  Engine& store_;
  EjectReport& report_;
  const File staging_;
  const File cursor_file_;
  const bool sync_each_file_;
  Cursor cursor_;

  std::vector<Extent> records_;  // of this batch
  uint64_t batch_pieces_ = 0;
  uint64_t batch_bytes_ = 0;
  uint64_t most_batch_bytes_ = 0;
  Seq read_ahead_until_ = 0;
  std::string content_;
};

// Sets the owner where this process may, then the mode and the mtime.
void apply_attributes(const File& directory, const std::string& name, const Attributes& attributes);

}  // namespace piecefs
