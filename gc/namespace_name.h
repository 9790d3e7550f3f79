// Namespaces' names. A satellite's is its id in base32, as in a node's blobs/.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace piecefs {

bool is_satellite(std::string_view name);

// The namespace of a satellite id in base58check, as logs and hashstore/ write it.
std::optional<std::string> satellite_from_base58(std::string_view text);

// The directory name for a namespace as someone typed it: a satellite's id may be in base58check
// or upper case, and a trailing slash is dropped. EINVAL if it cannot name a directory.
std::string parse_namespace(std::string_view text);

}  // namespace piecefs
