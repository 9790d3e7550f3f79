#include "fs/admin/import/bookmarks.h"

#include "util/bytes.h"
#include "util/hash.h"

namespace piecefs {
namespace {

// The checksum keeps a torn entry from passing for a log, which would then be deleted unread.
struct Bookmark {
  uint64_t log;
  uint64_t checksum;
};

}  // namespace

Bookmarks::Bookmarks(const File& directory, const std::string& name)
    : file_(directory.open_below(name, O_RDWR | O_CREAT)) {
  const std::string bytes = file_.read_all();
  for (; end_ + sizeof(Bookmark) <= bytes.size(); end_ += sizeof(Bookmark)) {
    const auto mark = load<Bookmark>(&bytes[end_]);
    if (mark.checksum == checksum(bytes_of(mark.log))) logs_.insert(mark.log);
  }
  file_.sync();
  directory.sync();
}

void Bookmarks::add(uint64_t log) {
  file_.write_at(end_, bytes_of(Bookmark{log, checksum(bytes_of(log))}));
  file_.sync_data();
  end_ += sizeof(Bookmark);
  logs_.insert(log);
}

}  // namespace piecefs
