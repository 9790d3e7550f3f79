#include "fs/store/pieces/stored_piece.h"

#include "util/log.h"

namespace piecefs {

StoredPiece::StoredPiece(Registry& registry, PieceName name, const Version& version)
    : registry_(registry),
      inode_(version.inode),
      name_(std::move(name)),
      version_(version),
      attributes_(version.attributes) {}

StoredPiece::StoredPiece(Registry& registry, PieceName name, uint64_t inode,
                         const Attributes& attributes)
    : registry_(registry),
      inode_(inode),
      name_(std::move(name)),
      attributes_(attributes),
      last_written_(attributes.mtime) {
  upload_.emplace(registry, inode, last_writer_ + 1, name_, std::nullopt);
}

// While its file is on the way, a piece counts as open for writing: no sweep takes it, and no
// verification misses the file. Needs the piece's mutex.
class StoredPiece::Moving {
 public:
  explicit Moving(StoredPiece& piece) : piece_(piece) {
    const ReadTransaction transaction(piece.registry_.catalog.index);
    if (!piece.is_live()) fail(ENOENT, "{} is gone", piece.name_.leaf);
    ++piece.writers_;
  }
  Moving(const Moving&) = delete;
  ~Moving() {
    try {
      const ReadTransaction transaction(piece_.registry_.catalog.index);
      --piece_.writers_;
    } catch (const Error&) {
      // The store has stopped.
    }
  }

 private:
  StoredPiece& piece_;
};

StoredPiece::~StoredPiece() { registry_.forget(inode_); }

bool StoredPiece::is_draft() const {
  if (version_) return false;
  const auto found = registry_.drafts.find(name_key(name_));
  return found != registry_.drafts.end() && found->second == this;
}

bool StoredPiece::is_live() const {
  return version_ ? registry_.catalog.is_live(version_->seq) : is_draft();
}

bool StoredPiece::is_trashed() const {
  return version_ && registry_.catalog.is_trashed(version_->seq);
}

auto StoredPiece::with_body(auto access) {
  const auto stored =
      version_ && !body_->is_draft() ? std::optional(version_->location) : std::nullopt;
  return registry_.contents.guarded([&] { return body_->path(); }, access, stored);
}

PieceStatus StoredPiece::status() {
  const std::lock_guard lock(mutex_);
  ReadTransaction reading(registry_.catalog.index);
  const bool deleted = !is_live() && !is_trashed();
  reading.end();
  if (body_ && body_->changed()) return {body_->size(), last_written_, attributes_, deleted};
  if (!version_) return {0, last_written_, attributes_, deleted};
  const Time uploaded = registry_.catalog.timeline.corrected(version_->uploaded);
  return {version_->size, uploaded, attributes_, deleted};
}

void StoredPiece::change_attributes(const std::function<void(Attributes&)>& change,
                                    UploadTime upload_time) {
  const std::lock_guard lock(mutex_);
  check_not_trashed();
  change(attributes_);
  Catalog& catalog = registry_.catalog;
  const bool is_empty = body_ ? body_->size() == 0 : version_ && version_->size == 0;
  if (upload_time == UploadTime::kRenew && is_empty) {
    catalog.warm(name_);
    const WriteTransaction transaction(catalog.index);
    catalog.suspect_late_touch(name_);
  }
  if (!version_ || (body_ && body_->changed())) return;  // the next flush stores them
  catalog.warm(name_);
  WriteTransaction transaction(catalog.index);
  if (is_trashed()) {
    // A sweep has come in between, and the client must not believe that it has protected the piece.
    attributes_ = version_->attributes;
    fail(EPERM, "the trash is read-only");
  }
  version_->attributes = attributes_;
  if (!is_live()) return;
  if (upload_time == UploadTime::kRenew) version_->uploaded = catalog.clock.now();
  catalog.update_attributes(name_, *version_);
  if (!version_->location.loose()) return;
  const std::string path = catalog.directories.path_of(name_);
  transaction.end();

  if (const File file = registry_.contents.loose.find({version_->location.place, path}, O_RDONLY)) {
    describe_file(file, attributes_);
  }
}

void StoredPiece::check_may_open(bool writing) const {
  if (is_live()) return;
  if (is_trashed() && writing && found_in_trash_) fail(EPERM, "the trash is read-only");
  // It went between the look-up and this call. A reader may still have its bytes, but a writer has
  // to start again from the name, or its upload would go with it.
  if (writing && writers_ == 0) fail(ESTALE, "{} is gone", name_.leaf);
  if (opens_ > 0 || is_trashed()) return;
  const bool bytes_remain = version_ && registry_.catalog.freeing().contains(version_->seq) &&
                            !registry_.reclaiming.contains(version_->seq);
  if (!bytes_remain) fail(ESTALE, "{} is gone", name_.leaf);
}

std::optional<uint64_t> StoredPiece::open(bool writing) {
  const std::lock_guard lock(mutex_);
  const auto writer = writing ? std::optional(++last_writer_) : std::nullopt;
  // The kernel reports a last close late, and this writer may build on what that one stored.
  if (writing && upload_ && upload_->writer() != writer) finish_upload();
  Catalog& catalog = registry_.catalog;
  if (writing && version_) catalog.warm(name_);
  ReadTransaction opening(catalog.index);
  check_may_open(writing);
  const std::string path = body_ ? "" : catalog.directories.path_of(name_);
  ++opens_;
  if (writing) ++writers_;
  registry_.open.insert(this);
  opening.end();
  if (body_) return writer;
  const auto slots = [this] {
    const ReadTransaction transaction(registry_.catalog.index);
    return registry_.slots_of(name_);
  };
  try {
    body_ = registry_.contents.guarded([&] { return std::string(path); },
                                       [&] {
                                         return std::make_unique<Body>(
                                             registry_.contents, registry_.space, catalog.sums,
                                             path, version_, slots);
                                       },
                                       version_ ? std::optional(version_->location) : std::nullopt);
  } catch (const Error&) {
    {
      const ReadTransaction transaction(catalog.index);
      count_close(writing);
    }
    throw;
  }
  return writer;
}

void StoredPiece::count_close(bool writing) {
  writers_ -= writing ? 1 : 0;
  if (--opens_ > 0) return;
  registry_.open.erase(this);
  if (is_draft()) registry_.drafts.erase(name_key(name_));
}

void StoredPiece::close_writer(uint64_t writer) {
  // Another writer's upload is not for this one to store or to finish.
  if (upload_ && upload_->writer() != writer && writers_ > 1) return;
  const Ending ending = registry_.ending;
  const bool interrupted =
      ending == Ending::kCutOff || (ending == Ending::kUnmounted && body_->changed());
  if (upload_ && interrupted) {
    // Recovery deals with it, as after a kill.
    if (upload_->was_stored()) store_changes(Closer::kHeir);
    return;
  }
  if (upload_ && ending == Ending::kUnmounted && upload_->looks_unfinished()) {
    // A forced unmount that succeeds looks like any other, so the replaced piece stays on record.
    return upload_->on_idle_close(body_->size(), Closer::kOpener);
  }
  // Writes through a mapping may come after the last flush.
  try {
    store_changes();
  } catch (const Error&) {
    finish_upload();
    throw;
  }
  finish_upload();
}

void StoredPiece::close(std::optional<uint64_t> writer) noexcept {
  const std::lock_guard lock(mutex_);
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (const std::exception& error) {
      log(Severity::kWarning, fmt::format("closing {}: {}", name_.leaf, error.what()));
    }
  };
  if (writer) attempt([&] { close_writer(*writer); });
  attempt([&] {
    const ReadTransaction transaction(registry_.catalog.index);
    count_close(writer.has_value());
  });
  if (opens_ > 0) return;
  body_.reset();
  if (version_) attributes_ = version_->attributes;
}

size_t StoredPiece::read(uint64_t offset, std::span<char> buffer) {
  const std::lock_guard lock(mutex_);
  return with_body([&] { return body_->read(offset, buffer); });
}

void StoredPiece::check_not_trashed() {
  // A client can move a piece to the trash while another has it open.
  if (body_ && body_->changed()) return;
  const ReadTransaction transaction(registry_.catalog.index);
  if (is_trashed()) fail(EPERM, "the trash is read-only");
}

void StoredPiece::begin_change() {
  check_not_trashed();
  if (upload_) upload_->on_write();
  attributes_.mtime = last_written_ = registry_.catalog.clock.now();
}

void StoredPiece::write(uint64_t offset, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  begin_change();
  with_body([&] { body_->write(offset, bytes); });
}

void StoredPiece::resize(uint64_t size) {
  const std::lock_guard lock(mutex_);
  begin_change();
  // A replay takes a loose file that is shorter than a version of it for torn, and ends there.
  const bool shrinks_in_place = version_ && version_->location.loose() && size < version_->size &&
                                (size > 0 || body_->changed());
  if (shrinks_in_place) registry_.catalog.index.checkpoint();
  const bool starts_anew = size == 0 && !body_->changed();
  with_body([&] { body_->resize(size); });
  if (starts_anew && !upload_) upload_.emplace(registry_, inode_, last_writer_, name_, version_);
}

void StoredPiece::flush(Closer closer) {
  const std::lock_guard lock(mutex_);
  if (upload_ && !body_->changed()) upload_->on_idle_close(body_->size(), closer);
  store_changes(closer);
}

void StoredPiece::sync() {
  std::unique_lock lock(mutex_);
  settle();
  lock.unlock();
  registry_.catalog.index.sync();
}

void StoredPiece::settle() {
  store_changes();
  finish_upload();
}

void StoredPiece::finish_upload() {
  if (upload_) upload_->finish();
  upload_.reset();
}

Version StoredPiece::next_version() const {
  return {.inode = inode_,
          .size = body_->size(),
          .uploaded = registry_.catalog.clock.now(),
          .attributes = attributes_};
}

void StoredPiece::store_changes(Closer closer) {
  Index& index = registry_.catalog.index;
  if (!body_->changed()) return;
  {
    // A deleted piece keeps its changes for those who have it open, and then drops them.
    const ReadTransaction transaction(index);
    if (!is_live()) return;
  }
  const Version next = next_version();
  const Body::Publish publish = [&](const Location& location, const ChunkSums* sums) {
    const WriteTransaction transaction(index);
    if (!is_live()) throw Refusal(ENOENT, "it was deleted meanwhile");
    succeed_with(name_, next, location, sums);
    if (upload_) upload_->on_stored(next.size, closer);
    return version_->seq;
  };
  try {
    with_body([&] { body_->store(next, publish, upload_ && closer == Closer::kHeir); });
  } catch (const Refusal& error) {
    if (error.code() != ENOENT) throw;
  }
}

void StoredPiece::trash_what_an_upload_replaces() {
  const std::lock_guard lock(mutex_);
  if (!upload_) return;
  store_changes(Closer::kHeir);
  upload_->trash_replaced();
}

void StoredPiece::rename(const PieceName& name, bool may_replace) {
  const std::lock_guard lock(mutex_);
  if (name == name_) return;
  const Moving moving(*this);
  settle();
  Catalog& catalog = registry_.catalog;
  catalog.warm(name_);
  catalog.warm(name);
  std::string path;
  Body::Slots slots;
  {
    const ReadTransaction transaction(catalog.index);
    path = registry_.path_for_new(name);
    slots = registry_.slots_of(name);
  }
  Version next = next_version();
  const Body::Publish publish = [&](const Location& location, const ChunkSums* sums) {
    const WriteTransaction transaction(catalog.index);
    if (!is_live()) throw Refusal(ENOENT, "it was deleted meanwhile");
    next.renamed_in = !registry_.has_piece(name);
    registry_.make_way(name, may_replace);
    registry_.contents.damage.follow_rename(body_->path(), version_->location, path, location);
    succeed_with(name, next, location, sums);
    return version_->seq;
  };
  with_body([&] { body_->store_renamed(path, slots, next, publish); });
}

void StoredPiece::succeed_with(const PieceName& name, Version next, const Location& location,
                               const ChunkSums* sums) {
  Catalog& catalog = registry_.catalog;
  next.location = location;
  if (version_) {
    const bool in_place = version_->location == location && name_ == name;
    if (name != name_) catalog.note_deletion(name_, *version_);
    catalog.remove(name_, *version_, in_place ? Catalog::Bytes::kKeep : Catalog::Bytes::kFree);
  } else {
    registry_.drafts.erase(name_key(name_));
  }
  if (!version_ || name != name_) {
    catalog.directories.touch(*catalog.directories.find(name_.directory), next.uploaded);
  }
  catalog.publish(name, next, Header::kAgrees, sums);
  name_ = name;
  version_ = next;
}

void StoredPiece::move_out(const File& directory, const std::string& file_name, bool may_replace) {
  const std::lock_guard lock(mutex_);
  const Moving moving(*this);
  registry_.catalog.warm(name_);
  // As a stored file of its own, it leaves by one rename, which no crash can split.
  with_body([&] { body_->make_own_file(); });
  const bool is_new_file = body_->changed();
  settle();
  Catalog& catalog = registry_.catalog;
  if (is_new_file) catalog.index.sync();
  body_->move_out(directory, file_name, may_replace, attributes_, [&] {
    const WriteTransaction transaction(catalog.index);
    if (!is_live()) return;
    catalog.note_deletion(name_, *version_);
    catalog.remove(name_, *version_);
  });
}

void StoredPiece::move_to_trash(const PieceName& target, bool may_replace) {
  const std::lock_guard lock(mutex_);
  if (body_) settle();
  Catalog& catalog = registry_.catalog;
  if (!may_replace) catalog.warm(name_);
  const WriteTransaction transaction(catalog.index);
  if (!version_ || !is_live()) fail(ENOENT, "{} is gone", name_.leaf);
  const auto view = catalog.directories.view_of(catalog.directories.visible(target.directory));
  if (!view || PieceName{view->names, target.leaf} != name_ || !is_day(view->day)) {
    fail(EPERM, "a piece goes to .trash/NAMESPACE/YYYY-MM-DD/ under its own path");
  }
  if (!may_replace && catalog.trashed_among(catalog.versions_of(name_), view->day)) {
    fail(EEXIST, "{} is in the trash already", name_.leaf);
  }
  catalog.trash_renamed(name_, *version_, view->day);
}

std::optional<Seq> StoredPiece::seq() {
  const ReadTransaction transaction(registry_.catalog.index);
  if (!version_ || !registry_.catalog.is_kept(version_->seq)) return std::nullopt;
  return version_->seq;
}

}  // namespace piecefs
