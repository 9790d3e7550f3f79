// Damage that the store has met and that nothing has mended yet.
//
// It has a file of its own, as it must outlast a remount and may be about the index. An entry goes
// with its piece, or when a verification of the whole store does not find it again.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "fs/store/base/version.h"
#include "util/error.h"
#include "util/file.h"

namespace piecefs {

// The checksum that a chunk of a loose file should have had. It outlasts the file's other sums, so
// that making those anew cannot hide the damage, while a chunk that is mended passes by itself.
struct FailedSum {
  bool is_known = false;
  uint64_t chunk = 0;
  uint64_t sum = 0;

  static FailedSum in(const Error& error);
  bool operator==(const FailedSum&) const = default;
  void fields(auto& visit) { visit(is_known, chunk, sum); }
};

// An EBADMSG.
class SumError : public Error {
 public:
  SumError(uint64_t chunk, uint64_t sum, const std::string& message)
      : Error(EBADMSG, message), failed{true, chunk, sum} {}

  FailedSum failed;
};

struct KnownDamage {
  // These numbers are stored. kJournal lasts until a mount has made up for it, and
  // kSplitRename while the directory at `path` does.
  enum class Kind { kPiece = 0, kJournal = 1, kOther = 2, kSplitRename = 3 };

  Kind kind = Kind::kOther;
  std::string description;
  std::string path;  // below blobs/; this and the location say which piece it is
  Location location;
  FailedSum failed_sum;
  uint64_t sighting = 0;  // of those since the store was opened; not stored

  void fields(auto& visit) { visit(kind, description, path, location, failed_sum); }
  bool is_of(std::string_view piece_path, const Location& piece_location) const {
    return location == piece_location && path == piece_path;
  }
};

// Thread-safe. No call fails: what cannot be saved now is saved with the next change.
class DamageLog {
 public:
  explicit DamageLog(const File& directory);

  void add(KnownDamage damage);
  void remove_if(const std::function<bool(const KnownDamage&)>& is_mended);
  void follow_rename(const std::string& path, const Location& location, const std::string& new_path,
                     const Location& new_location);
  // For a piece whose damaged chunk is sound again.
  void forget_failed_sum(std::string_view path, const Location& location);
  // Saves what has failed or was put off. Returns whether all is saved.
  bool save();

  std::vector<KnownDamage> entries() const;
  bool has(KnownDamage::Kind kind) const;
  bool has_piece(std::string_view path, const Location& location) const;
  FailedSum failed_sum_of(std::string_view path, const Location& location) const;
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
