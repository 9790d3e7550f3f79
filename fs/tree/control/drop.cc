#include "fs/tree/control/drop.h"

#include <unistd.h>

#include <cstdio>

#include "util/log.h"

namespace piecefs {
namespace {

constexpr Duration kClosePatience = std::chrono::seconds(10);
// A rename holds the kernel's locks on the directory.
constexpr Duration kRenamePatience = std::chrono::seconds(1);
// A kept filter's atime is its arrival, from which its time in the list is counted.
constexpr int kReadKept = O_RDONLY | O_NOATIME;

}  // namespace

class Drop::DropHandle final : public Handle {
 public:
  DropHandle(std::shared_ptr<Drop> drop, bool writing)
      : drop_(std::move(drop)), writing_(writing), copy_(drop_->copy_.load()) {
    if (writing_) ++drop_->writers_;
  }
  ~DropHandle() override {
    if (writing_) drop_->close_writer();
  }

  bool cacheable() const override { return !writing_; }
  size_t read(uint64_t offset, std::span<char> buffer) override {
    const std::lock_guard lock(drop_->mutex_);
    if (drop_->content_) return drop_->content_->read(offset, buffer);
    const File& kept = drop_->directory_.store_.places().control;
    return kept.open_below(drop_->name_, kReadKept).read_at(offset, buffer);
  }
  void write(uint64_t offset, std::string_view bytes) override {
    drop_->edit(copy_, [&] { drop_->content().write(offset, bytes); });
  }
  void resize(uint64_t size) override {
    if (size > 0 && size == static_cast<uint64_t>(drop_->stat().st_size)) return;
    if (size == 0) copy_ = ++drop_->copy_;
    drop_->edit(copy_, [&] {
      // An empty file starts afresh, whatever was kept or refused before.
      if (size == 0) drop_->content_ = std::make_unique<IncomingFilter>(drop_->directory_.store_);
      drop_->content().resize(size);
    });
  }
  void flush() override {
    if (writing_) drop_->flush(copy_);
  }

 private:
  const std::shared_ptr<Drop> drop_;
  const bool writing_;
  std::atomic<uint64_t> copy_;
};

Drop::Drop(ControlDirectory& directory, std::string name, const Attributes& attributes,
           Time arrived, std::optional<uint64_t> kept_bytes)
    : directory_(directory),
      arrived_(arrived),
      name_(std::move(name)),
      attributes_(attributes),
      kept_bytes_(kept_bytes) {}

struct stat Drop::stat() {
  const std::lock_guard lock(mutex_);
  return make_stat(inode, S_IFREG, attributes_,
                   content_ ? content_->size() : kept_bytes_.value_or(0));
}

bool Drop::disposable() {
  const std::lock_guard lock(mutex_);
  return directory_.listed(name_).get() != this;
}

void Drop::change(const AttributeChange& change) {
  const std::lock_guard lock(mutex_);
  change.apply_to(attributes_);
  if (!kept_bytes_ || unjudged_ || refusal_ || directory_.listed(name_).get() != this) return;
  describe(directory_.store_.places().control.open_below(name_, kReadKept), arrived_);
}

// With the client's mtime and mode, so that `rsync -a` finds nothing to send after a remount.
void Drop::describe(const File& kept, Time arrived) const {
  const std::array times{to_timespec(arrived), to_timespec(attributes_.mtime)};
  check(futimens(kept.descriptor(), times.data()), "cannot keep the times of {}", name_);
  check(fchmod(kept.descriptor(), (attributes_.mode & ACCESSPERMS) | S_IRUSR),
        "cannot keep the mode of {}", name_);
}

HandlePtr Drop::open(int flags) {
  auto handle = std::make_unique<DropHandle>(self(), opens_for_writing(flags));
  if ((flags & O_TRUNC) != 0) handle->resize(0);
  return handle;
}

IncomingFilter& Drop::content() {
  if (content_) return *content_;
  const File kept =
      kept_bytes_ ? directory_.store_.places().control.find_below(name_, kReadKept) : File();
  content_ = std::make_unique<IncomingFilter>(directory_.store_);
  if (kept) content_->start_from(kept);
  return *content_;
}

void Drop::drop_content() {
  content_.reset();
  refusal_.reset();
  unjudged_ = false;
}

void Drop::check_newest(uint64_t copy) const {
  if (copy != copy_) fail(EBUSY, "another copy to {} has started", name_);
}

void Drop::edit(uint64_t copy, const std::function<void()>& change) {
  const std::lock_guard lock(mutex_);
  check_newest(copy);
  directory_.refusals_.withdraw(inode);
  refusal_.reset();
  arrived_ = attributes_.mtime = directory_.store_.clock.now();
  try {
    directory_.or_refuse(inode, name_, change);
    unjudged_ = true;
  } catch (const Error& error) {
    refusal_ = error;
    unjudged_ = false;
    if (!kept_bytes_) directory_.hide(name_, *this);
    throw;
  }
}

void Drop::flush(uint64_t copy) {
  const std::lock_guard lock(mutex_);
  check_newest(copy);
  if (refusal_) throw Error(*refusal_);
  if (!unjudged_ || removed_ || waits_for_rename()) return;
  if (content().size() == 0) {
    // A shell closes a file once before anything is written, so this close has to succeed.
    directory_.refusals_.record(inode, name_, "the file is empty, and its name is no command");
    if (!kept_bytes_) directory_.hide(name_, *this);
    return;
  }
  try {
    judge(name_, kClosePatience);
  } catch (const Error& error) {
    refusal_ = error;
    if (!kept_bytes_) directory_.hide(name_, *this);
    throw;
  }
}

void Drop::judge(const std::string& name, Duration patience) {
  Store& store = directory_.store_;
  directory_.or_refuse(inode, name, [&] {
    const SweepStatus status = store.sweep(content().load(name, patience), patience,
                                           [&](const File& saved) { keep(saved, name); });
    if (status.sweep.state != SweepState::kRefused) return;
    store.places().control.remove(name);
    kept_bytes_.reset();
    fail(EINVAL, "{}", status.sweep.cause);
  });
  content().forget_writes();
  directory_.refusals_.withdraw(inode);
  unjudged_ = false;
  arrived_ = store.clock.now();
  if (!kept_bytes_) return directory_.hide(name_, *this);  // the disk had no room for it
  if (name != name_) directory_.hide(name_, *this);
  directory_.show(name_ = name, self());
}

void Drop::keep(const File& saved, const std::string& name) {
  describe(saved, directory_.store_.clock.now());
  const File& kept = directory_.store_.places().control;
  kept.remove(name);
  check(saved.link_into(kept, name), "cannot keep {}", name);
  kept_bytes_ = content().size();
}

void Drop::close_writer() {
  const std::lock_guard lock(mutex_);
  if (--writers_ > 0 || (waits_for_rename() && !refusal_)) return;
  if (unjudged_ && !removed_ && content_->size() == 0) {
    log(Severity::kWarning, fmt::format("refused .control/{}: the file is empty", name_));
  }
  drop_content();
  if (!kept_bytes_) directory_.hide(name_, *this);
}

void Drop::rename(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (unjudged_ && !name.starts_with('.')) {
    const std::string old_name = name_;
    judge(name, kRenamePatience);
    directory_.store_.places().control.remove(old_name);
    if (writers_ == 0) content_.reset();
    return;
  }
  const int kept = directory_.store_.places().control.descriptor();
  if (kept_bytes_)
    check(renameat(kept, name_.c_str(), kept, name.c_str()), "cannot rename {}", name_);
  directory_.hide(name_, *this);
  directory_.show(name_ = name, self());
}

void Drop::discard() {
  const std::lock_guard lock(mutex_);
  directory_.store_.places().control.remove(name_);
  directory_.hide(name_, *this);
  removed_ = true;
}

void Drop::expire() {
  const std::lock_guard lock(mutex_);
  if (writers_ == 0) drop_content();
}

}  // namespace piecefs
