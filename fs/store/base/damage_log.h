// Damage that the store has met and that nothing has mended yet.
//
// It has a file of its own, as it must outlast a remount and may be about the index. An entry goes
// with its piece, or when a verification of the whole store does not find it again.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "fs/store/base/version.h"
#include "util/file.h"

namespace piecefs {

struct KnownDamage {
  // These numbers are stored. kJournal lasts until a mount has made up for it.
  enum class Kind { kPiece = 0, kJournal = 1, kOther = 2 };

  Kind kind = Kind::kOther;
  std::string description;
  std::string path;  // below blobs/; this and the location say which piece it is
  Location location;
  bool has_wrong_bytes = false;  // a piece that was read, and is not what was stored
  uint64_t sighting = 0;         // of those since the store was opened; not stored

  void fields(auto& visit) { visit(kind, description, path, location, has_wrong_bytes); }
};

// Thread-safe. No call fails: what cannot be saved now is saved with the next change.
class DamageLog {
 public:
  explicit DamageLog(const File& directory);

  void add(KnownDamage damage);
  void remove_if(const std::function<bool(const KnownDamage&)>& is_mended);
  void follow_rename(const std::string& path, const Location& location, const std::string& new_path,
                     const Location& new_location);
  // Tries again, if saving has failed. Returns whether all is saved.
  bool save();

  std::vector<KnownDamage> entries() const;
  bool has(KnownDamage::Kind kind) const;
  bool knows_of_wrong_bytes(std::string_view path, const Location& location) const;
  // An entry with a higher sighting was met after this call.
  uint64_t last_sighting() const;

 private:
  void load_entries();
  void write_entries();  // needs the lock

  const File& directory_;

  mutable std::mutex mutex_;  // guards the members below
  std::vector<KnownDamage> entries_;
  uint64_t last_sighting_ = 0;
  bool unsaved_ = false;
};

}  // namespace piecefs
