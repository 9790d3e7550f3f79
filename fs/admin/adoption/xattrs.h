// A mount has no extended attributes, so it would hide those of adopted files, ACLs included.
#pragma once

#include "util/file.h"

namespace piecefs {

// EOPNOTSUPP if `top` or anything below it has one.
void refuse_xattrs(const File& top);

}  // namespace piecefs
