// A node's plain directory, and where its parts lie once it is a store.
//
// blobs/ is the slot kAdoptedSlot of the loose files, and trash/NAMESPACE/2026-11-20 is NAMESPACE
// in slot 20261120. Uploads take the lowest free slot and never get that far, so a file in one of
// these that no version owns can only be a piece that is not indexed yet.
#pragma once

#include <optional>

#include "fs/store/base/version.h"
#include "gc/support/file.h"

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

// A node refuses to run without it, so it is the first to go and the last to come back.
constexpr const char* kVerificationFile = "storage-dir-verification";
// Without it in trash/, a node takes the days there for directories of pieces.
constexpr const char* kDayIndicatorFile = ".trash-uses-day-dirs-indicator";
// In the store: the adopted directory had no `directory`.
std::string absence_marker(std::string_view directory);

constexpr int kListable = O_RDONLY | O_DIRECTORY;

std::optional<struct stat> examine(const File& directory, const std::string& name);
// Never replaces anything. Returns false if the new name is taken.
bool try_move(const File& from, const std::string& name, const File& to,
              const std::string& new_name);
// As try_move, but then it fails.
void move_entry(const File& from, const std::string& name, const File& to,
                const std::string& new_name);
// Removes the directories at and below `name` that lead to no file. Returns whether `name` went.
bool remove_if_hollow(const File& directory, const std::string& name);
void sync_disk(const File& directory);
uint64_t available_bytes(const File& directory);

}  // namespace piecefs
