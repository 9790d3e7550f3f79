// One walk over one directory of spill, which moves its pieces into the store.
//
// A file is deleted only after its piece is durable and has been read back, and a directory only
// when it is empty. Nothing else is recorded, so after a crash the next walk finds what is left.
// No link is followed.
#pragma once

#include <map>

#include "fs/admin/spill/spilled_file.h"

namespace piecefs {

class SpillPass {
 public:
  struct Result {
    uint64_t taken = 0;
    std::map<std::string, Error> left;  // by path, each with the cause
  };

  // Ends early if `worker` stops.
  SpillPass(Store& store, const Worker& worker, const File& place)
      : store_(store), worker_(worker), place_(place) {}

  // `name` is that of the spill in the place. Call it once.
  Result run(const std::string& name);

 private:
  using Visitor = std::function<void(const DirectoryEntry&)>;

  void take_pieces(const std::shared_ptr<const File>& directory, DirectoryId target);
  void take_trash(const File& trash);
  void take_piece(const std::shared_ptr<const File>& directory, const PieceName& name);
  void finish_batch();
  void remove_emptied_directories();

  // An entry for which `visit` fails is left where it is.
  void for_each_entry(const File& directory, const Visitor& visit);
  std::shared_ptr<const File> enter(const File& parent, const DirectoryEntry& entry) const;
  DirectoryId find_or_make_directory(const PieceName& name, const File& like);

  Store& store_;
  const Worker& worker_;
  const File& place_;
  std::vector<SpilledFile> batch_;  // uploaded, but not yet known to be durable
  uint64_t batch_bytes_ = 0;
  std::vector<std::string> walked_;  // directories below the place, each before its parent
  Result result_;
};

}  // namespace piecefs
