#include <set>

#include "fs/admin/repair/loose_walk.h"
#include "fs/admin/repair/salvage.h"
#include "fs/store/pieces/pieces.h"

namespace piecefs {
namespace {

// The kernel stamps files by a clock that lags ours by up to a tick.
constexpr Duration kKernelClockLag = std::chrono::milliseconds(20);

std::set<std::string> drafts_among(const std::vector<LeftNote>& notes) {
  std::set<std::string> drafts;
  for (const auto& note : notes) {
    if (note.text.intent == Intent::kDraft) drafts.insert(note.file.relative());
  }
  for (const auto& note : notes) {
    if (note.text.intent != Intent::kDraft) drafts.erase(note.file.relative());
  }
  return drafts;
}

Candidate candidate_for(const struct stat& file, uint64_t slot, Time now, bool is_draft) {
  const Time changed = from_timespec(file.st_ctim);
  const Time mtime = from_timespec(file.st_mtim);
  // A file does not have its upload time, and too early a guess could get a live piece swept.
  return {.version = {.location = Location::in_slot(slot),
                      .size = static_cast<uint64_t>(file.st_size),
                      .uploaded = std::max(now, changed),
                      .attributes = attributes_of(file)},
          // Clients can set the mtime to anything, so it only makes the ctime more exact.
          .stored = mtime > changed && mtime < changed + kKernelClockLag ? mtime : changed,
          .unfinished = is_draft && was_never_closed(file)};
}

void move_to_ordinary(const Layout& layout, const LooseBatch& batch, const std::string& name) {
  const File target =
      layout.files.make_directories(split_path("blobs/" + batch.path_of(name)).first);
  move_entry(*batch.directory, name, target, name);
}

}  // namespace

std::vector<std::string> salvage_loose_files(const Layout& layout, const LooseFiles& loose,
                                             const Clock& clock, const RebuildObserver& observer,
                                             const OnCandidate& found) {
  const std::set<std::string> drafts = drafts_among(loose.notes.left_by_last_mount());
  const auto report = [&](const std::string& place, const Error& error) {
    observer.on_damage({DamageKind::kContent, place, error.what()});
  };
  std::vector<std::string> directories;
  uint64_t files = 0;
  LooseWalk walk(layout, [&](const Error& error) { report("loose", error); });
  while (const auto batch = walk.next()) {
    if (!batch->route.empty()) directories.push_back(split_path(batch->path_of("")).first);
    for (const DirectoryEntry& entry : batch->entries) {
      const LoosePath file{batch->slot, batch->path_of(entry.name)};
      struct stat status{};
      try {
        if (entry.type != S_IFREG || batch->route.empty()) {
          move_to_ordinary(layout, *batch, entry.name);
          continue;
        }
        check(fstatat(batch->directory->descriptor(), entry.name.c_str(), &status, 0),
              "cannot examine it");
      } catch (const Error& error) {
        report("loose/" + file.relative(), error);
        continue;
      }
      found(file.path,
            candidate_for(status, file.slot, clock.now(), drafts.contains(file.relative())));
      observer.on_progress(RebuildStage::kLooseFiles, ++files, 0);
    }
  }
  return directories;
}

}  // namespace piecefs
