// .status/: read-only files whose text is made when they are opened.
#pragma once

#include "fs/store/store.h"
#include "fs/tree/nodes/node.h"
#include "fs/tree/status/refusals.h"

namespace piecefs {

NodePtr make_status_directory(Store& store, const Refusals& refusals);

}  // namespace piecefs
