// What is asked of any filter that is made from entries, apart from its size.
#pragma once

#include <optional>
#include <string>

#include "gc/filter/quota.h"
#include "util/clock.h"

namespace piecefs {

struct StampOptions {
  std::optional<Time> as_of;
  std::optional<Duration> margin;
  std::optional<Quota> allowed_missing;
  bool allow_empty = false;

  // Throws unless there are entries, or an empty filter is allowed.
  void check_not_empty(bool has_entries, const std::string& source) const;
};

}  // namespace piecefs
