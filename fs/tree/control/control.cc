#include "fs/tree/control/control.h"

#include <algorithm>

#include "fs/tree/control/commands.h"
#include "fs/tree/control/drop.h"
#include "fs/tree/control/messages.h"
#include "fs/tree/control/sync_handle.h"
#include "util/log.h"

namespace piecefs {
namespace {

// Each holds a descriptor or memory, even after its client has gone.
constexpr ptrdiff_t kMostWaitingFiles = 64;
constexpr Duration kLongestWaitForRename = std::chrono::hours(1);

// To mv, a rename's EINVAL means a directory that is moved into itself.
[[noreturn]] void fail_rename(const Error& error) {
  throw Error(error.code() == EINVAL ? EBADMSG : error.code(), error.what());
}

}  // namespace

ControlDirectory::ControlDirectory(Store& store, Refusals& refusals)
    : store_(store),
      refusals_(refusals),
      attributes_{S_IRWXU, store.places().owner, store.places().group, store.clock.now()} {
  for (const DirectoryEntry& entry : store.places().control.list()) {
    if (entry.type != S_IFREG) continue;
    const struct stat kept = store.places().control.open_below(entry.name, O_PATH).stat();
    const Attributes attributes{kept.st_mode & ACCESSPERMS, attributes_.uid, attributes_.gid,
                                from_timespec(kept.st_mtim)};
    drops_[entry.name] = std::make_shared<Drop>(*this, entry.name, attributes,
                                                from_timespec(kept.st_atim), kept.st_size);
  }
}

struct stat ControlDirectory::stat() { return make_stat(inode_, S_IFDIR, attributes_); }

std::shared_ptr<Drop> ControlDirectory::listed(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = drops_.find(name);
  return found != drops_.end() ? found->second : nullptr;
}

void ControlDirectory::show(const std::string& name, std::shared_ptr<Drop> drop) {
  const std::lock_guard lock(mutex_);
  drops_[name] = std::move(drop);
}

void ControlDirectory::hide(const std::string& name, const Drop& drop) {
  const std::lock_guard lock(mutex_);
  const auto found = drops_.find(name);
  if (found != drops_.end() && found->second.get() == &drop) drops_.erase(found);
}

void ControlDirectory::remove_expired() {
  const Time now = store_.clock.now();
  std::vector<std::shared_ptr<Drop>> expired;
  std::unique_lock lock(mutex_);
  std::erase_if(drops_, [&](const auto& entry) {
    const Duration stay =
        entry.first.starts_with('.') ? kLongestWaitForRename : store_.rules_of("")->retention;
    if (!entry.second->idle_since_before(now - stay)) return false;
    store_.places().control.remove(entry.first);
    expired.push_back(entry.second);
    return true;
  });
  lock.unlock();
  for (const auto& drop : expired) drop->expire();
}

void ControlDirectory::admit_new_name(const std::string& name) {
  if (!name.starts_with('.') || listed(name)) return;
  or_refuse(new_virtual_inode(), name, [&] {
    const std::lock_guard lock(mutex_);
    const auto waits = [](const auto& entry) { return entry.first.starts_with('.'); };
    if (std::ranges::count_if(drops_, waits) < kMostWaitingFiles) return;
    fail(EDQUOT,
         "{} files whose names start with a dot wait for a rename; remove them, or wait an hour",
         kMostWaitingFiles);
  });
}

NodePtr ControlDirectory::find(const std::string& name) {
  remove_expired();
  return listed(name);
}

Lister ControlDirectory::list() {
  remove_expired();
  std::vector<DirectoryEntry> entries;
  const std::lock_guard lock(mutex_);
  entries.reserve(drops_.size());
  for (const auto& [name, drop] : drops_) entries.push_back({name, S_IFREG, drop->inode});
  return list_once(std::move(entries));
}

void ControlDirectory::or_refuse(uint64_t attempt, const std::string& name,
                                 const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    refusals_.record(attempt, name, error.what());
    log(Severity::kWarning, fmt::format("refused .control/{}: {}", name, error.what()));
    throw;
  }
}

Created ControlDirectory::create(const std::string& name, const NewEntry& entry, int flags) {
  const Attributes attributes{entry.mode & ALLPERMS, entry.uid, entry.gid, store_.clock.now()};
  if (!opens_for_writing(flags)) fail(EPERM, "files in .control are made by writing them");
  or_refuse(new_virtual_inode(), name, [&] { refuse_near_command(name); });
  if (is_command(name)) or_refuse(new_virtual_inode(), name, [&] { run_command(store_, name); });
  if (is_command(name) || name == kRequestFile) {
    return open_unlisted(store_, name, attributes);
  }
  if (name == kSyncRequest) {
    return {open_unlisted(store_, name, attributes).node, make_sync_handle(store_)};
  }
  admit_new_name(name);
  return create_drop(name, attributes, flags);
}

Created ControlDirectory::create_drop(const std::string& name, const Attributes& attributes,
                                      int flags) {
  const auto drop = std::make_shared<Drop>(*this, name, attributes, attributes.mtime, std::nullopt);
  HandlePtr handle = drop->open(flags | O_TRUNC);
  show(name, drop);
  return {drop, std::move(handle)};
}

void ControlDirectory::remove(const std::string& name) {
  const auto drop = listed(name);
  if (!drop) fail(ENOENT, "there is no {}", name);
  drop->discard();
}

void ControlDirectory::rename(const std::string& name, const std::string& new_name) try {
  const auto drop = listed(name);
  if (!drop) fail(ENOENT, "there is no {}", name);
  or_refuse(drop->inode, new_name, [&] { refuse_near_command(new_name); });
  if (!name.starts_with('.')) admit_new_name(new_name);
  if (!is_command(new_name)) return drop->rename(new_name);
  or_refuse(drop->inode, new_name, [&] { run_command(store_, new_name); });
  drop->discard();
} catch (const Error& error) {
  fail_rename(error);
}

void ControlDirectory::take(Node& file, const std::string& name) {
  const struct stat status = file.stat();
  // A refusal of the first bytes is reported under this name.
  const std::string temporary = fmt::format(".{}.{}", name.substr(0, 200), new_virtual_inode());
  try {
    admit_new_name(name);
    const Created copy = create_drop(
        temporary, {status.st_mode & ALLPERMS, status.st_uid, status.st_gid, store_.clock.now()},
        O_WRONLY);
    const HandlePtr source = file.open(O_RDONLY);
    copy_in_parts(
        [&](uint64_t offset, std::span<char> part) { return source->read(offset, part); },
        [&](uint64_t offset, std::string_view part) { copy.handle->write(offset, part); });
    copy.node->change({.mtime = from_timespec(status.st_mtim)});
    rename(temporary, name);
  } catch (const Error& error) {
    if (listed(temporary)) remove(temporary);
    fail_rename(error);
  }
}

}  // namespace piecefs
