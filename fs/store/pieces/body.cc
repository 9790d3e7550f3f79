#include "fs/store/pieces/body.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "util/log.h"
#include "util/paged_string.h"

namespace piecefs {

Body::Body(Contents& contents, Space& space, const SumTable& sums, std::string path,
           const std::optional<Version>& stored, std::function<Slots()> reserved_slots)
    : contents_(contents),
      space_(space),
      sums_(sums),
      path_(std::move(path)),
      reserved_slots_(std::move(reserved_slots)),
      growth_(space.used_bytes),
      buffered_(space.buffered_bytes) {
  if (!stored) {
    start_empty();
    return;
  }
  size_ = stored_size_ = stored->size;
  if (!stored->location.loose()) {
    packed_ = stored->location;
    return;
  }
  placed_.where = {stored->location.place, path_};
  file_ = std::make_unique<CheckedFile>(contents_.loose.open_stored(placed_.where), stored, sums_,
                                        contents_.packs.readers_bytes);
}

Body::~Body() {
  if (file_is_draft_) discard_draft();
}

void Body::discard_draft() noexcept try {
  file_.reset();
  contents_.loose.remove(placed_.where);
  contents_.loose.remove_empty_directories(placed_.where);
} catch (const Error& error) {
  log(Severity::kError, error.what());
}

size_t Body::read(uint64_t offset, std::span<char> buffer) {
  if (offset >= size_) return 0;
  buffer = buffer.first(std::min<uint64_t>(buffer.size(), size_ - offset));
  if (buffer_) return buffer_->copy(buffer.data(), buffer.size(), offset);
  if (file_) {
    file_->read(offset, buffer);
    return buffer.size();
  }
  if (!reader_) reader_.emplace(contents_.packs, packed_, size_);
  reader_->read(offset, buffer);
  return buffer.size();
}

void Body::write(uint64_t offset, std::string_view bytes) {
  const uint64_t end = offset + bytes.size();
  // Rewriting buffered bytes, as a node does with a piece's header, needs no more room.
  if (!buffer_ || end > size_) space_.admit_to_disk(bytes.size());
  prepare_change(offset, std::max(size_, end));
  if (buffer_) {
    if (offset > size_) buffer_->resize(offset);
    buffer_->replace(offset, bytes.size(), bytes);
  } else {
    file_->write(offset, bytes);
  }
  size_ = std::max(size_, end);
  if (!is_draft()) review_failed_sum();
}

void Body::resize(uint64_t size) {
  if (size == 0 && !changed_) return start_empty();
  prepare_change(size, size);
  if (buffer_) {
    buffer_->resize(size);
  } else {
    file_->resize(size);
  }
  size_ = size;
  if (!is_draft()) review_failed_sum();
}

void Body::prepare_change(uint64_t offset, uint64_t new_size) {
  space_.resize_within_capacity(growth_, new_size - std::min(new_size, stored_size_));
  if (!changed_ && size_ == 0) start_empty();
  if (buffer_) {
    if (new_size > kLargestPackedBytes || buffered_.set(new_size) > space_.memory.upload_bytes) {
      move_to_new_file();
    } else if (new_size > kChunkBytes) {
      buffer_->reserve(kLargestPackedBytes);  // only address space, and saves copying as it grows
    }
  } else if (!changed_ && file_ && file_->file().stat().st_nlink == 1) {
    begin_change_in_place();
    placed_.note = contents_.loose.notes.make(
        placed_.where, {.intent = Intent::kChange, .least_size = stored_size_});
    changed_ = true;
  } else if (!changed_) {
    // Packed, or a file that another name shares.
    move_to_new_file();
  }
  if (file_ && !file_is_draft_ && offset < stored_size_ && !note_is_synced_) {
    contents_.loose.notes.restate(placed_.note, {Intent::kChange});
    contents_.loose.sync_notes();
    note_is_synced_ = true;
  }
}

void Body::begin_change_in_place() {
  DamageLog& damage = contents_.damage;
  const Location location = Location::in_slot(placed_.where.slot);
  file_->begin_change(damage.failed_sum_of(path_, location));
  review_failed_sum();
  // Recovery will go by what the disk has of it.
  const bool is_saved = damage.save();
  if (!is_saved && damage.has_piece(path_, location)) {
    fail(ENOSPC, "the list of known damage cannot be saved");
  }
}

void Body::start_empty() {
  const uint64_t old_size = std::exchange(size_, 0);
  if (contents_.packs.usable()) {
    buffer_.emplace();
    file_.reset();
    reader_.reset();
    changed_ = true;
    return;
  }
  try {
    move_to_new_file();
  } catch (const Error&) {
    size_ = old_size;
    throw;
  }
}

void Body::move_to_new_file() {
  if (!buffer_) {
    space_.admit_to_disk(file_ ? std::min(size_, file_->file().allocated_bytes()) : size_);
  }
  File file;
  LooseFiles::Placed placed =
      contents_.loose.place(path_, reserved_slots_(), {Intent::kDraft},
                            [&](const File& directory, const std::string& name) {
                              file = directory.open_below(name, O_RDWR | O_CREAT | O_EXCL);
                              return 0;
                            });
  auto copy = std::make_unique<CheckedFile>(std::move(file), std::nullopt, sums_,
                                            contents_.packs.readers_bytes);
  try {
    copy_into(*copy);
  } catch (const Error&) {
    contents_.loose.remove(placed.where);
    throw;
  }
  file_ = std::move(copy);
  placed_ = std::move(placed);
  file_is_draft_ = changed_ = true;
  draft_is_copy_ = !buffer_ && size_ > 0;
  draft_may_be_packed_ = buffer_.has_value();
  buffer_.reset();
  buffered_.set(0);
  reader_.reset();
}

void Body::copy_into(CheckedFile& copy) {
  if (file_ && size_ > 0) file_->check_all();
  std::string part(std::min(size_, kMiB), '\0');
  for (uint64_t at = 0; at < size_; at += part.size()) {
    // Holes stay holes.
    const auto data = file_ ? file_->file().next_data(at) : File::Range{at, size_};
    if (!data || data->start >= size_) break;
    at = data->start;
    part.resize(std::min({data->end - at, size_ - at, kMiB}));
    copy.write(at, {part.data(), read(at, part)});
  }
  if (copy.file().size() < size_) copy.resize(size_);
}

void Body::store(const Version& version, const Publish& publish, bool early) {
  const RecordHeader header{.path = path_,
                            .size = size_,
                            .uploaded = version.uploaded,
                            .attributes = version.attributes,
                            .early = early};
  if (buffer_) return store_record(header, *buffer_, publish);
  const bool is_packable = draft_may_be_packed_ && size_ <= kLargestPackedBytes;
  if (is_packable && pack_draft(header, publish)) return;
  store_file(version, publish, early);
}

void Body::store_record(const RecordHeader& header, std::string_view content,
                        const Publish& publish) {
  packed_ = contents_.packs.append(header, content,
                                   [&](const Location& location) { publish(location, nullptr); });
  if (file_is_draft_) discard_draft();
  mark_stored();
}

bool Body::pack_draft(const RecordHeader& header, const Publish& publish) try {
  space_.admit_to_disk(size_);
  // Its bytes may have left the kernel's cache, and others need not wait for them.
  posix_fadvise(file_->file().descriptor(), 0, size_, POSIX_FADV_WILLNEED);
  const std::lock_guard lock(contents_.packing_mutex);
  PagedString content(size_, '\0');
  read(0, content);
  store_record(header, content, publish);
  return true;
} catch (const Error& error) {
  if (error.code() != ENOSPC && error.code() != EDQUOT) throw;
  return false;
}

void Body::store_file(const Version& version, const Publish& publish, bool early) {
  LooseFiles& loose = contents_.loose;
  // It replaces bytes that may have been synced, and a replay checks only its size.
  if (draft_is_copy_) file_->file().sync_data();
  describe_file(file_->file(), version.attributes);
  loose.mark_unsynced(placed_.where);
  if (!file_is_draft_) {
    loose.count_change_in_place();
    review_failed_sum();
  }
  const Intent intent = early ? Intent::kEarly : Intent::kStored;
  if (file_is_draft_) loose.notes.restate(placed_.note, {intent, version.uploaded, size_});
  try {
    publish_file(placed_.where.slot, publish);
  } catch (const Error&) {
    if (file_is_draft_) loose.notes.retract(placed_.note);
    throw;
  }
  mark_stored();
}

// Forgets the sum that the file has failed once that chunk is sound, as recovery would otherwise
// hold later changes to it.
void Body::review_failed_sum() {
  DamageLog& damage = contents_.damage;
  const Location location = Location::in_slot(placed_.where.slot);
  const FailedSum failed = damage.failed_sum_of(path_, location);
  if (failed.is_known && file_->is_sound(failed.chunk)) {
    file_->file().sync_data();  // or a power cut could bring the damage back
    damage.forget_failed_sum(path_, location);
  }
  if (failed.is_known) damage.save();  // if that was put off
}

void Body::publish_file(uint64_t slot, const Publish& publish) {
  file_->mark_stored(publish(Location::in_slot(slot), file_->all_sums()));
}

void Body::store_renamed(const std::string& path, const Slots& reserved, const Version& version,
                         const Publish& publish) {
  if (file_) {
    rename_file(path, reserved, version.uploaded, publish);
  } else {
    // A record names its piece, so that packs alone can rebuild the index. A new name is a new
    // record.
    space_.admit_ordinary(size_);
    std::string content(size_, '\0');
    read(0, content);
    store_record({path, size_, version.uploaded, version.attributes, path_}, content, publish);
  }
  path_ = path;
}

void Body::rename_file(const std::string& path, const Slots& reserved, Time now,
                       const Publish& publish) {
  // A new version would pass the stump off as the whole piece.
  file_->check_not_cut_short();
  LooseFiles& loose = contents_.loose;
  const Notes::Note leaving = loose.notes.make(placed_.where, {Intent::kLeave});
  loose.sync_before_move(file_->file());
  const LooseFiles::Placed moved = loose.place(path, reserved, {Intent::kKeep, now, size_},
                                               [&](const File& directory, const std::string& name) {
                                                 return loose.move(placed_.where, directory, name);
                                               });
  try {
    publish_file(moved.where.slot, publish);
  } catch (const Error&) {
    loose.put_back(moved, placed_.where);
    throw;
  }
  placed_.where = moved.where;
}

void Body::mark_stored() {
  stored_size_ = size_;
  changed_ = file_is_draft_ = draft_is_copy_ = draft_may_be_packed_ = note_is_synced_ = false;
  placed_.note.reset();
  buffer_.reset();
  reader_.reset();
  growth_.set(0);
  buffered_.set(0);
}

void Body::make_own_file() {
  if (file_) file_->check_not_cut_short();
  if (!file_ || file_->file().stat().st_nlink > 1) move_to_new_file();
  draft_may_be_packed_ = false;  // it has to stay a file
}

void Body::move_out(const File& directory, const std::string& name, bool may_replace,
                    const Attributes& attributes, const std::function<void()>& publish) {
  LooseFiles& loose = contents_.loose;
  describe_file(file_->file(), attributes);
  const Notes::Note leaving = loose.notes.make(placed_.where, {Intent::kLeave});
  loose.sync_before_move(file_->file());
  check(loose.move(placed_.where, directory, name, may_replace ? 0 : RENAME_NOREPLACE),
        "cannot move {}", name);
  file_->stop_checking();
  fchmod(file_->file().descriptor(), attributes.mode);
  // Were the rename undone by a power cut, the file would be freed with its version.
  file_->file().sync();
  directory.open_below(".", O_RDONLY | O_DIRECTORY).sync();
  publish();
}

}  // namespace piecefs
