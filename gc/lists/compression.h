// Recognises compressed files, whose bytes would otherwise be taken for names.
#pragma once

#include <string_view>

namespace piecefs {

// Throws EINVAL, with the command that unpacks it, if a file that begins so is compressed.
void check_is_not_compressed(std::string_view file_name, std::string_view first_bytes);

}  // namespace piecefs
