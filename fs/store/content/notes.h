// Notes on loose files that may differ from what the index says.
//
// The journal cannot be ordered against the filesystem's own operations without a sync for each.
// A note, which is a symbolic link in notes/, can: it is made before a file appears, changes or
// leaves, and removed once a checkpoint covers the outcome. Mounting looks into every note that is
// left.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

struct LoosePath {
  uint64_t slot = 0;
  std::string path;  // below blobs/

  std::string relative() const;
  bool operator<(const LoosePath& other) const {
    return std::tie(slot, path) < std::tie(other.slot, other.path);
  }
};

// These letters are stored.
enum class Intent : char {
  kDraft = 'd',    // the file has not been closed yet
  kStored = 's',   // it was closed, and a client may have heard that it is safe
  kEarly = 'e',    // as kStored, by a close that was probably not its upload's last
  kKeep = 'k',     // it was renamed here, with bytes that may have been synced before
  kMovedIn = 'm',  // as kKeep, from an ordinary path, where it may have unsynced changes
  kChange = 'c',   // it may differ from its version
  kLeave = 'o',    // it is being renamed away
};

struct NoteText {
  Intent intent = Intent::kDraft;
  Time time;  // when the file took its name
  // A shorter file was torn by a power cut. With kChange, these bytes are not overwritten.
  uint64_t least_size = 0;
};

struct LeftNote {
  LoosePath file;
  NoteText text;
};

// Thread-safe.
class Notes {
 public:
  // Its name. Dropping it says that the index has been told the outcome.
  using Note = std::shared_ptr<std::string>;

  explicit Notes(const File& directory);

  Note make(const LoosePath& file, const NoteText& text);
  void restate(const Note& note, const NoteText& text);
  // For a file that has not become a version after all. Never fails.
  void retract(const Note& note);

  const std::vector<LeftNote>& left_by_last_mount() const { return left_; }
  bool has_settled() const;
  // Removes the notes that were dropped before the call, once `checkpoint` has returned.
  void clear_settled(const std::function<void()>& checkpoint);

 private:
  LeftNote read(const std::string& name) const;

  const File& directory_;
  std::vector<LeftNote> left_;
  mutable std::mutex settled_mutex_;
  std::vector<std::string> settled_;
};

// Of a draft's file. Closing sets the mtime by our clock, so only after a plain write does it equal
// the ctime. Format 1 has no other sign that a draft was closed.
bool was_never_closed(const struct stat& file);

}  // namespace piecefs
