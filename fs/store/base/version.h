// A version is one content of one name. A name has at most one live version and any number of
// trashed ones. Only its attributes and, when a client sets its times, its upload time ever change:
// a write or a rename makes a new version.
#pragma once

#include "fs/store/names.h"

namespace piecefs {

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
