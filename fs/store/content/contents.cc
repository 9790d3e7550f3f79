#include "fs/store/content/contents.h"

#include "fs/store/codec.h"
#include "util/directory.h"
#include "util/log.h"

namespace piecefs {

constexpr const char* kLostSyncsMark = "lost-syncs";

Contents::Contents(const Layout& layout, Health& health)
    : packs(layout),
      damage(layout.root),
      loose(layout, damage),
      lost_syncs_(examine(layout.root, kLostSyncsMark).has_value()),
      layout_(layout),
      health_(health) {
  health.count_problems(damage.entries().size());
  health.on_stop([this](std::string_view cause) {
    damage.add({.description = fmt::format("an earlier mount stopped: {}", cause)});
  });
  watch_disks();
}

void Contents::watch_disks() {
  std::vector<DiskProbe> probes{DiskProbe(layout_.root)};
  if (layout_.root.stat().st_dev != layout_.index.stat().st_dev) probes.emplace_back(layout_.index);
  health_.set_probe([this, probes]() mutable {
    for (DiskProbe& probe : probes) {
      if (probe.answers()) continue;
      health_.mark_stopped(fmt::format("the disk of {} has failed", probe.directory().name()));
    }
  });
}

std::string Contents::claim_for(const std::string& path, const Version& version) {
  return encode(version.location, version.size, version.location.loose() ? path : "");
}

bool Contents::holds(std::string_view claim) {
  Location location;
  uint64_t size = 0;
  std::string path;
  Decoder{claim}(location, size, path);
  // A bad sector is no sign of a crash, and must not cost the pieces that came after it.
  bool whole = true;
  tolerating(path, [&] {
    // After a kill the bytes are there, but may not be durable.
    if (!location.loose()) {
      packs.mark_unsynced(location.place);
      whole = PackReader(packs, location, size).intact();
      return;
    }
    const LoosePath place{location.place, path};
    loose.mark_unsynced(place);
    const File file = loose.find_file(place);
    // It may have grown in place since. It shrinks only after a checkpoint.
    whole = file ? file.size() >= size : loose.was_leaving(place);
  });
  return whole;
}

void Contents::sync() {
  loose.sync();
  packs.sync();
}

void Contents::forget_lost_syncs() {
  lost_syncs_ = false;
  layout_.root.remove(kLostSyncsMark);
  layout_.root.sync();
}

bool Contents::note_damaged_journal() {
  lost_syncs_ = true;
  bool is_marked = false;
  try {
    layout_.root.open_below(kLostSyncsMark, O_WRONLY | O_CREAT);
    layout_.root.sync();
    is_marked = true;
  } catch (const Error& error) {
    // A full disk must still mount, or nothing could be deleted from it.
    log(Severity::kWarning, error.what());
  }
  report({KnownDamage::Kind::kJournal,
          "the journal was damaged. The next mount recovers the uploads that it has lost, and "
          "restores the trash"});
  return damage.save() && is_marked;
}

void Contents::stop_if_disk_is_gone(std::string_view cause) noexcept {
  if (!takes_writes(layout_.root) || !takes_writes(layout_.index)) health_.mark_stopped(cause);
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

void Contents::report(const std::string& path, const Error& error,
                      const std::optional<Location>& location) {
  const std::string problem = fmt::format("blobs/{}: {}", path, error.what());
  if (health_.stopped()) log(Severity::kError, problem);  // it may be what stopped it
  health_.check();
  if (!takes_writes(layout_.root)) health_.stop(problem);
  const bool is_damage = error.code() == EBADMSG || error.code() == EIO;
  if (!location || !is_damage) return health_.report(problem);
  report({KnownDamage::Kind::kPiece, problem, path, *location, FailedSum::in(error)});
}

void Contents::report(KnownDamage found) {
  log(Severity::kError, found.description);
  remember(std::move(found));
}

void Contents::remember(KnownDamage found) {
  health_.count_problems(1);
  damage.add(std::move(found));
}

}  // namespace piecefs
