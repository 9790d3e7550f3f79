#include "tools/bench/walker.h"

#include <cstdio>

#include "tools/bench/workload.h"
#include "util/error.h"
#include "util/file.h"

namespace piecefs {
namespace {

File walker_blobs(const std::string& top) {
  return File::open(top, O_PATH).make_directories(fmt::format("blobs/{}", kBenchSatellite));
}

File walker_trash(const std::string& top) {
  return File::open(top + "/trash", O_PATH)
      .make_directories(fmt::format("{}/2027-01-01", kBenchSatellite));
}

// Adds up what `visit(path)` returns for each xx/rest.sj1 below `top`.
uint64_t walk(const File& top, const std::function<uint64_t(const std::string& path)>& visit) {
  uint64_t total = 0;
  for (const DirectoryEntry& prefix : top.list()) {
    for (const DirectoryEntry& piece : top.open_below(prefix.name, O_PATH).list()) {
      total += visit(prefix.name + "/" + piece.name);
    }
  }
  return total;
}

uint64_t size_below(const File& top, const std::string& path) {
  struct stat status{};
  check(fstatat(top.descriptor(), path.c_str(), &status, AT_SYMLINK_NOFOLLOW), "stat {}", path);
  return status.st_size;
}

uint64_t move_piece(const File& from, const File& to, const std::string& path) {
  const auto attempt = [&] {
    return renameat(from.descriptor(), path.c_str(), to.descriptor(), path.c_str());
  };
  if (attempt() == 0) return 1;
  to.make_directories(split_path(path).first);
  check(attempt(), "rename {}", path);
  return 1;
}

}  // namespace

uint64_t walk_sweep(const std::string& top, const BloomFilter& filter) {
  const File blobs = walker_blobs(top);
  const File trash = walker_trash(top);
  return walk(blobs, [&](const std::string& path) -> uint64_t {
    if (filter.contains(piece_id(path))) return 0;
    size_below(blobs, path);
    return move_piece(blobs, trash, path);
  });
}

uint64_t walk_restore(const std::string& top) {
  const File blobs = walker_blobs(top);
  const File trash = walker_trash(top);
  return walk(trash, [&](const std::string& path) { return move_piece(trash, blobs, path); });
}

uint64_t walk_empty_trash(const std::string& top) {
  const File trash = walker_trash(top);
  return walk(trash, [&](const std::string& path) {
    const uint64_t size = size_below(trash, path);
    trash.remove(path);
    return size;
  });
}

uint64_t walk_used_bytes(const std::string& top) {
  const File blobs = walker_blobs(top);
  return walk(blobs, [&](const std::string& path) { return size_below(blobs, path); });
}

}  // namespace piecefs
