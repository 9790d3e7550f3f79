// A small file that is replaced whole, and starts with the checksum of the rest.
#pragma once

#include "util/file.h"

namespace piecefs {

// Empty if there is no such file. EIO if it is damaged.
std::string read_sealed_file(const File& directory, const std::string& name);
// Empty content removes it.
void write_sealed_file(const File& directory, const std::string& name, std::string_view content);

}  // namespace piecefs
