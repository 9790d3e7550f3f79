// A file of the spill on its way into the store.
//
// It holds a read lease, which the kernel grants only while nobody has the file open for writing,
// and ends if anybody tries. So under the lease the file is whole and does not change.
#pragma once

#include <memory>

#include "fs/store/store.h"
#include "util/worker.h"

namespace piecefs {

// Each step fails with EAGAIN if the file has a writer. No failure changes or deletes the file.
class SpilledFile {
 public:
  // It is to be the piece `name`, whose leaf is its name in `directory`.
  SpilledFile(Store& store, std::shared_ptr<const File> directory, PieceName name);

  const std::string& path() const { return file_.name(); }
  uint64_t size() const { return status_.st_size; }

  // Uploads it now, with its owner, mode and mtime. Leaves no part of it in the store if that fails
  // or `worker` stops. EEXIST if the store has something else under the name.
  void upload(const Worker& worker) const;
  // Call once the upload is durable. Deletes the file if the store gives back its very bytes.
  void delete_if_stored() const;

 private:
  void check_lease() const;
  std::string read_chunk(uint64_t offset) const;
  bool is_stored_as(const std::shared_ptr<Piece>& piece) const;
  void write_to(const OpenPiece& piece, const Worker& worker) const;

  Store& store_;
  std::shared_ptr<const File> directory_;
  PieceName name_;
  File file_;
  struct stat status_{};
};

}  // namespace piecefs
