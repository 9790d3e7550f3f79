#include "fs/store/content/contents.h"

#include <unistd.h>

#include "fs/store/base/codec.h"

namespace piecefs {

namespace {

// Reads past the page cache, which costs the disk one request and no write.
bool answers_a_read(const File& directory, const std::string& name) try {
  alignas(kBlockBytes) std::array<char, kBlockBytes> block;
  // For writing, which a filesystem refuses once errors have made it read-only.
  const File file = directory.open_below(name, O_RDWR);
  fcntl(file.descriptor(), F_SETFL, O_DIRECT);
  return pread(file.descriptor(), block.data(), block.size(), 0) > 0;
} catch (const Error&) {
  return false;
}

}  // namespace

Contents::Contents(const Layout& layout, Health& health)
    : packs(layout), loose(layout), layout_(layout), health_(health) {
  const bool one_disk = layout.root.stat().st_dev == layout.index.stat().st_dev;
  health.set_probe([this, one_disk] {
    probe_disk(layout_.root, "format");
    if (!one_disk) probe_disk(layout_.index, "data.mdb");
  });
}

void Contents::probe_disk(const File& directory, const std::string& file_name) const {
  if (answers_a_read(directory, file_name) || Layout::responds(directory)) return;
  health_.mark_stopped(fmt::format("the disk of {} has failed", directory.name()));
}

std::string Contents::claim_for(const std::string& path, const Version& version) {
  return encode(version.location, version.size, version.location.loose() ? path : "");
}

bool Contents::holds(std::string_view claim) {
  // After a kill the bytes are there but may not be durable. This sync covers packs too.
  loose.mark_unsynced();
  Location location;
  uint64_t size = 0;
  std::string path;
  Decoder{claim}(location, size, path);
  // A bad sector is no sign of a crash, and must not cost the pieces that came after it.
  bool whole = true;
  tolerating(path, [&] {
    if (!location.loose()) {
      whole = PackReader(packs, location, size).intact();
      return;
    }
    const File file = loose.find({location.place, path}, O_PATH);
    // It may have grown in place since. It shrinks only after a checkpoint.
    whole = file && file.size() >= size;
  });
  return whole;
}

void Contents::sync() {
  loose.sync();
  packs.sync();
}

bool Contents::is_exhaustion(int code) {
  return code == ENOSPC || code == EDQUOT || code == EFBIG || code == EMFILE || code == ENFILE ||
         code == ENAMETOOLONG;
}

bool Contents::tolerating(const std::string& path, const std::function<void()>& chore) {
  try {
    chore();
    return true;
  } catch (const Error& error) {
    report(path, error);
    return false;
  }
}

void Contents::report(const std::string& path, const Error& error) {
  health_.check();
  const std::string problem = fmt::format("blobs/{}: {}", path, error.what());
  if (!Layout::responds(layout_.root)) health_.stop(problem);
  health_.report(problem);
}

}  // namespace piecefs
