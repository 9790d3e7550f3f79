// A node's note of the logs that were closed, with all of their pieces in the table.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>

namespace piecefs {

// An empty one vouches for no log.
struct LogHint {
  std::optional<uint64_t> largest;
  std::set<uint64_t> writable;

  bool vouches_for(uint64_t log) const {
    return largest && log <= *largest && !writable.contains(log);
  }
};

// Refuses whatever a node would not write: a line that is passed over may name a writable log.
LogHint parse_log_hint(std::string_view text);

}  // namespace piecefs
