// Entries of a directory that nobody else is changing. No link is followed.
#pragma once

#include <optional>

#include "util/file.h"

namespace piecefs {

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
uint64_t available_bytes(const File& directory);

}  // namespace piecefs
