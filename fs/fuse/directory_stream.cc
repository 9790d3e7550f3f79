#include "fs/fuse/directory_stream.h"

#include "util/error.h"

namespace piecefs {

void DirectoryStream::read_entries(
    Node& directory, uint64_t offset,
    const std::function<bool(const DirectoryEntry&, uint64_t)>& add) {
  if (offset == 0 || offset < batch_offset_ || !lister_) {
    lister_ = directory.list();
    batch_ = lister_();
    // No client relies on the number of "..", and 0 would hide the entry.
    const uint64_t inode = directory.stat().st_ino;
    batch_.insert(batch_.begin(), {{".", S_IFDIR, inode}, {"..", S_IFDIR, inode}});
    batch_offset_ = 0;
  }
  while (!batch_.empty() && offset >= batch_offset_ + batch_.size()) {
    std::vector<DirectoryEntry> next = lister_();
    batch_offset_ += batch_.size();
    batch_ = std::move(next);
  }
  while (offset < batch_offset_ + batch_.size() &&
         add(batch_[offset - batch_offset_], offset + 1)) {
    ++offset;
  }
}

size_t DirectoryStream::read(uint64_t, std::span<char>) { fail(EISDIR, "it is a directory"); }

}  // namespace piecefs
