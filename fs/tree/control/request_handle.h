// The daemon's end of messages.h.
#pragma once

#include "fs/store/store.h"
#include "fs/tree/nodes/node.h"

namespace piecefs {

HandlePtr make_request_handle(Store& store);

}  // namespace piecefs
