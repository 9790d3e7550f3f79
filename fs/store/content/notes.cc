#include "fs/store/content/notes.h"

#include <unistd.h>

#include <cinttypes>
#include <filesystem>
#include <utility>

#include "util/error.h"
#include "util/hash.h"
#include "util/log.h"

namespace piecefs {
namespace {

std::string note_name(const NoteText& text) {
  return fmt::format("{}{:016x}.{}.{}", static_cast<char>(text.intent), random_number(),
                     to_nanos(text.time), text.least_size);
}

}  // namespace

std::string LoosePath::relative() const { return fmt::format("{}/{}", slot, path); }

Notes::Notes(const File& directory) : directory_(directory) {
  for (const DirectoryEntry& entry : directory.list()) {
    settled_.push_back(entry.name);
    if (entry.type == S_IFLNK) left_.push_back(read(entry.name));
  }
}

LeftNote Notes::read(const std::string& name) const {
  const std::string target = std::filesystem::read_symlink(directory_.proc_path() + "/" + name);
  const LoosePath file{std::strtoull(target.c_str(), nullptr, 10),
                       target.substr(target.find('/') + 1)};
  // A name of format 1 ends before the time.
  int64_t nanos = to_nanos(from_timespec(directory_.open_below(name, O_PATH).stat().st_mtim));
  uint64_t least_size = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): those are the defaults
  std::sscanf(name.c_str(), "%*[^.].%" SCNd64 ".%" SCNu64, &nanos, &least_size);
  return {file, {static_cast<Intent>(name.front()), from_nanos(nanos), least_size}};
}

Notes::Note Notes::make(const LoosePath& file, const NoteText& text) {
  std::string name = note_name(text);
  check(symlinkat(file.relative().c_str(), directory_.descriptor(), name.c_str()),
        "cannot write in {}", directory_.name());
  return {new std::string(std::move(name)), [this](std::string* dropped) {
            const std::unique_ptr<std::string> owned(dropped);
            const std::lock_guard lock(settled_mutex_);
            settled_.push_back(std::move(*owned));
          }};
}

void Notes::restate(const Note& note, const NoteText& text) {
  std::string name = note_name(text);
  check(renameat(directory_.descriptor(), note->c_str(), directory_.descriptor(), name.c_str()),
        "cannot write in {}", directory_.name());
  *note = std::move(name);
}

void Notes::retract(const Note& note) try {
  restate(note, {Intent::kDraft});
} catch (const Error& error) {
  log(Severity::kWarning, error.what());
}

bool Notes::has_settled() const {
  const std::lock_guard lock(settled_mutex_);
  return !settled_.empty();
}

void Notes::clear_settled(const std::function<void()>& checkpoint) {
  std::unique_lock lock(settled_mutex_);
  const std::vector<std::string> names = std::exchange(settled_, {});
  lock.unlock();
  checkpoint();
  // One that will not go is only settled again at the next mount.
  for (const std::string& name : names) unlinkat(directory_.descriptor(), name.c_str(), 0);
}

bool was_never_closed(const struct stat& file) {
  return from_timespec(file.st_mtim) == from_timespec(file.st_ctim);
}

}  // namespace piecefs
