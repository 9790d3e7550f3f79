// Bytes that the disk has and that no version owns.
#pragma once

#include "fs/store/recovery/recovery.h"

namespace piecefs {

struct Leftover {
  enum class Standing {
    kWhole,
    kTorn,        // it may have a free name, but displaces nothing
    kUnfinished,  // it is never live
  };

  std::string path;  // below blobs/
  Version version;   // its location, size and attributes
  Time stored;
  Standing standing = Standing::kWhole;
  std::string renamed_from;  // of a record that a rename wrote
};

constexpr const char* kRecoveryCause =
    "after a crash, these versions were unfinished, or another had taken their names";

// Makes it its name's live version, and sets aside the one that it displaces. It is set aside
// itself if its standing forbids that, or if a piece or a directory is in its way.
// Returns false if it was empty and not wanted.
bool take_in_leftover(const OpeningStore& store, Leftover leftover);

// Frees those that later ones of their name have replaced, and gives the rest in the same order.
std::vector<Leftover> free_superseded(const OpeningStore& store, std::vector<Leftover> leftovers);

// An empty version is deleted, as it has nothing to lose.
void displace(const OpeningStore& store, const PieceName& name,
              const Version& version) IN_WRITE_TRANSACTION;

// Runs `step`. If that fails, the bytes at `place` stay as they are, and the status says so.
void or_leave_for_rebuild(const OpeningStore& store, const std::string& place,
                          const std::function<void()>& step);

}  // namespace piecefs
