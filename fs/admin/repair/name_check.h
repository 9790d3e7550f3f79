// Decides where the SHA-256 that an adopted file's path spells is that of its content.
//
// No single file can say so: 64 hex digits may be an id, or the hash of something else. So files
// are grouped by the pattern of their paths, and those that differ from their names are damaged
// only where at least three in four of their pattern agree with theirs.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "fs/store/content/notes.h"
#include "util/hash.h"

namespace piecefs {

// Not thread-safe.
class NameCheck {
 public:
  // The hash that the file's path spells, if comparing with it can tell anything.
  std::optional<Digest> hash_to_try(const LoosePath& file) const;
  void count(const LoosePath& file, bool agrees);

  // Call once all are counted. Gives how many agree with names that can be trusted.
  uint64_t judge();
  bool has_suspects() const { return !suspects_.empty(); }
  bool is_suspect(const LoosePath& file) const;

 private:
  // Files and patterns go by their checksums, as there may be millions.
  struct Votes {
    uint64_t agreeing = 0;
    std::vector<uint64_t> differing;
  };

  std::map<uint64_t, Votes> by_pattern_;
  std::set<uint64_t> suspects_;
};

}  // namespace piecefs
