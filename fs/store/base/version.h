// A version is one content of one name. A name has at most one live version and any number of
// trashed ones. Only its attributes ever change: a write or a rename makes a new version.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "util/clock.h"

namespace piecefs {

// A version's permanent number: its namespace's number, then a count in upload order.
using Seq = uint64_t;
constexpr int kSeqCountBits = 40;
constexpr uint64_t namespace_number(Seq seq) { return seq >> kSeqCountBits; }
constexpr Seq first_seq(uint64_t namespace_number) { return namespace_number << kSeqCountBits; }

using DirectoryId = uint64_t;

struct PieceName {
  DirectoryId directory = 0;
  std::string leaf;

  bool operator==(const PieceName&) const = default;
};

struct Attributes {
  mode_t mode = 0;  // permission bits only
  uid_t uid = 0;
  gid_t gid = 0;
  Time mtime;

  void fields(auto& visit) { visit(mode, uid, gid, mtime); }
};

inline Attributes attributes_of(const struct stat& file) {
  return {file.st_mode & ALLPERMS, file.st_uid, file.st_gid, from_timespec(file.st_mtim)};
}

struct Location {
  uint64_t place = 0;         // a packed record's address, or a loose file's slot
  uint32_t header_bytes = 0;  // of a packed record

  static Location in_slot(uint64_t slot) { return {slot, 0}; }
  bool loose() const { return header_bytes == 0; }
  bool operator==(const Location&) const = default;
  void fields(auto& visit) { visit(place, header_bytes); }
};

struct Version {
  Seq seq = 0;
  uint64_t inode = 0;  // passed on by writes and renames, as a file's is
  Location location;
  uint64_t size = 0;
  Time uploaded;
  Attributes attributes;
  bool renamed_in = false;  // a rename added this name to its directory

  // Keeps mtime as a distance from the upload time, which is short. Unsigned, so it may wrap.
  template <typename Visit>
  void fields(Visit& visit) {
    uint64_t mtime_age = static_cast<uint64_t>(to_nanos(uploaded)) - to_nanos(attributes.mtime);
    visit(seq, inode, location, size, uploaded, mtime_age, attributes.mode, attributes.uid,
          attributes.gid, renamed_in);
    if constexpr (Visit::kFillsIn) attributes.mtime = from_nanos(to_nanos(uploaded) - mtime_age);
  }
};

}  // namespace piecefs
