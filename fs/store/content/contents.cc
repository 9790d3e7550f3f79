#include "fs/store/content/contents.h"

#include "fs/store/base/codec.h"

namespace piecefs {

Contents::Contents(const Layout& layout, Health& health)
    : packs(layout), loose(layout), layout_(layout), health_(health) {
  for (const LooseFiles::LeftNote& note : loose.left_by_last_mount()) {
    const File file = loose.find(note.file, O_PATH);
    if (file && note.intent == LooseFiles::Intent::kKeep) {
      changed_in_place_.insert(file.stat().st_ino);
    }
  }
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
  if (!location.loose()) return PackReader(packs, location, size).intact();
  const File file = loose.find({location.place, path}, O_PATH);
  return file && (file.size() == size || changed_in_place_.contains(file.stat().st_ino));
}

void Contents::sync() {
  loose.sync();
  packs.sync();
}

bool Contents::is_exhaustion(int code) {
  return code == ENOSPC || code == EDQUOT || code == EFBIG || code == EMFILE || code == ENFILE ||
         code == ENAMETOOLONG;
}

void Contents::report(const std::string& path, const Error& error) {
  health_.check();
  const std::string problem = fmt::format("blobs/{}: {}", path, error.what());
  if (!Layout::responds(layout_.root)) health_.stop(problem);
  health_.report(problem);
}

}  // namespace piecefs
