#include "gc/coordinator/stamp.h"

#include "util/error.h"

namespace piecefs {

void StampOptions::check_not_empty(bool has_entries, const std::string& source) const {
  if (!has_entries && !allow_empty) {
    fail(EINVAL,
         "{} names no piece, so its sweep would trash the whole namespace; give --allow-empty if "
         "you mean that (or, if a line that looks like a header is a piece, give --literal)",
         source);
  }
}

}  // namespace piecefs
