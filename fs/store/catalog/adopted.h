// Where the parts of a node's plain directory lie once it is a store.
//
// blobs/ is the slot kAdoptedSlot of the loose files, and trash/NAMESPACE/2026-11-20 is NAMESPACE
// in slot 20261120. Uploads take the lowest free slot and never get that far, so a file in one of
// these that no version owns can only be a piece that is not indexed yet.
#pragma once

#include <optional>

#include "fs/store/base/version.h"
#include "util/file.h"

namespace piecefs {

constexpr uint64_t kAdoptedSlot = 1'000'000;

inline bool is_adopted(const Location& location) {
  return location.loose() && location.place >= kAdoptedSlot;
}

// `day` is empty for live pieces.
uint64_t home_slot(std::string_view day);
// Empty unless `name` is the slot of a day.
std::optional<std::string> day_of_slot(std::string name);

// Whether a node takes the file at `path` below blobs/ for a piece, and its mtime for its upload.
bool is_storj_piece(std::string_view path);

// The mtime, unless it is so early that it would pass for the stamp of an unset clock.
Time upload_time_from(Time mtime);

}  // namespace piecefs
