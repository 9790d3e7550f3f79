#include "fs/store/recovery/noted_files.h"

#include <algorithm>

#include "fs/store/content/file_scan.h"

namespace piecefs {
namespace {

// One file, with all its notes.
class NotedFile {
 public:
  NotedFile(const OpeningStore& store, const LoosePath& file, const std::vector<NoteText>& notes)
      : store_(store), catalog_(store.catalog), file_(file), notes_(notes) {}

  std::optional<Leftover> settle() {
    // A power cut may have cost an adopted file its place in the index.
    store_.pieces.find_path(file_.path);
    const File found = store_.contents.loose.find_file(file_);
    ReadTransaction reading(store_.index);
    const auto owner = catalog_.owner_of(file_.path, Location::in_slot(file_.slot));
    reading.end();
    if (!found) {
      if (owner && note(Intent::kLeave)) finish_leaving(*owner);
      store_.contents.loose.remove_empty_directories(file_);
      return std::nullopt;
    }
    if (!owner) return settle_unowned(found.stat());
    if (note(Intent::kChange) || rename_note()) return catch_up(*owner, found);
    return std::nullopt;
  }

 private:
  std::optional<NoteText> note(Intent intent) const {
    const auto found = std::ranges::find(notes_, intent, &NoteText::intent);
    return found != notes_.end() ? std::optional(*found) : std::nullopt;
  }

  std::optional<NoteText> rename_note() const {
    return note(Intent::kKeep) ? note(Intent::kKeep) : note(Intent::kMovedIn);
  }

  // For a file that has an owner.
  PieceName name() const IN_TRANSACTION {
    return catalog_.directories.name_at(PiecePath(file_.path)).value();
  }

  Leftover as_leftover(const struct stat& status, Time stored, Leftover::Standing standing) const {
    const Version version{.location = Location::in_slot(file_.slot),
                          .size = static_cast<uint64_t>(status.st_size),
                          .attributes = attributes_of(status)};
    return {file_.path, version, stored, standing};
  }

  // The file has another name now, inside the store or among the ordinary files.
  void finish_leaving(const Version& owner) {
    const WriteTransaction transaction(store_.index);
    if (catalog_.is_kept(owner.seq)) catalog_.remove(name(), owner);
  }

  // How many of its first bytes no unsynced change can have touched. Neither the size nor the mtime
  // shows which of the others have reached the disk.
  uint64_t untouched_bytes(const Version& owner) const {
    uint64_t bytes = note(Intent::kMovedIn) ? 0 : owner.size;
    for (const NoteText& text : notes_) {
      if (text.intent == Intent::kChange) bytes = std::min(bytes, text.least_size);
    }
    return bytes;
  }

  // Of the file's first `size` bytes. Empty if they all have to be made in the background.
  std::optional<ChunkSums> surviving_sums(const Version& owner, const File& file,
                                          uint64_t size) const try {
    auto sums = catalog_.sums.load(owner.seq, {0, owner.size});
    const uint64_t untouched = untouched_bytes(owner);
    if (!sums || (untouched == owner.size && size == owner.size)) return sums;
    const FailedSum failed = store_.contents.damage.failed_sum_of(file_.path, owner.location);
    const uint64_t kept = std::min(untouched, size);
    if (failed.is_known) {
      // However long it takes, as a piece without sums is read unchecked.
      sums = sums_of_file(store_.contents.loose.open_stored(file_), size, std::move(*sums), kept);
      sums->reinstate(failed, size);
      return sums;
    }
    // Thousands may have been renamed in, and reading them all would hold up the mount.
    if (kept == 0) return std::nullopt;
    return sums_if_quick(file, size, std::move(*sums), kept);
  } catch (const Error&) {
    return std::nullopt;  // the attempt in the background reports it
  }

  // The file was being changed in place, or may have been just before it took this name.
  std::optional<Leftover> catch_up(const Version& owner, const File& file) {
    const struct stat status = file.stat();
    Version version = owner;
    version.size = status.st_size;
    version.attributes.mtime = from_timespec(status.st_mtim);
    version.uploaded = catalog_.clock.now();
    const bool resized = version.size != owner.size;
    const bool written = resized || version.attributes.mtime != owner.attributes.mtime;
    ReadTransaction reading(store_.index);
    const bool is_new_upload = written && catalog_.is_live(owner.seq);
    reading.end();
    const auto sums = surviving_sums(owner, file, is_new_upload ? version.size : owner.size);

    const WriteTransaction transaction(store_.index);
    if (is_new_upload) {
      catalog_.remove(name(), owner, Catalog::Bytes::kKeep);
      catalog_.publish(name(), version, Header::kMayDiffer, sums ? &*sums : nullptr);
    } else if (resized && catalog_.is_trashed(owner.seq)) {
      // Only a live piece can be written, so its way back from the trash was lost.
      catalog_.remove(name(), owner, Catalog::Bytes::kKeep);
      return Leftover{file_.path, version, version.attributes.mtime};
    } else if (untouched_bytes(owner) < owner.size) {
      catalog_.sums.renew(owner);
      if (sums) catalog_.sums.put(owner.seq, *sums);
    }
    return std::nullopt;
  }

  std::optional<Leftover> settle_unowned(const struct stat& status) {
    using enum Leftover::Standing;
    const auto size = static_cast<uint64_t>(status.st_size);
    if (const auto renamed = rename_note()) {
      if (size >= renamed->least_size) return as_leftover(status, renamed->time, kWhole);
      if (size > 0) return as_leftover(status, renamed->time, kTorn);
      return discard();
    }
    const auto early = note(Intent::kEarly);
    if (const auto stored = early ? early : note(Intent::kStored)) {
      if (size < stored->least_size) return discard();  // a sync would have made all of it durable
      const bool went_on = early || note(Intent::kChange);
      const bool doubtful = went_on && !store_.contents.has_lost_syncs();
      return as_leftover(status, stored->time, doubtful ? kTorn : kWhole);
    }
    const auto draft = note(Intent::kDraft);
    if (!draft) fail(EIO, "the index has no piece for this file");
    if (was_never_closed(status)) return discard();
    return as_leftover(status, draft->time, kUnfinished);
  }

  std::nullopt_t discard() {
    store_.contents.loose.remove(file_);
    store_.contents.loose.remove_empty_directories(file_);
    return std::nullopt;
  }

  const OpeningStore& store_;
  Catalog& catalog_;
  const LoosePath& file_;
  const std::vector<NoteText>& notes_;
};

}  // namespace

std::vector<Leftover> settle_noted_files(const OpeningStore& store) {
  std::map<LoosePath, std::vector<NoteText>> notes_by_file;
  for (const LeftNote& note : store.contents.loose.notes.left_by_last_mount()) {
    notes_by_file[note.file].push_back(note.text);
  }
  std::vector<Leftover> leftovers;
  for (const auto& entry : notes_by_file) {
    or_leave_for_rebuild(store, "loose/" + entry.first.relative(), [&] {
      auto leftover = NotedFile(store, entry.first, entry.second).settle();
      if (leftover) leftovers.push_back(std::move(*leftover));
    });
  }
  std::ranges::stable_sort(leftovers, {}, &Leftover::stored);
  return leftovers;
}

}  // namespace piecefs
