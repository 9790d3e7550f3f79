#pragma once

#include "fs/store/store.h"
#include "fs/sync/requests.h"
#include "fs/tree/nodes/node.h"

namespace piecefs {

// The open file kSyncRequest. Syncing it makes the pieces delivered so far durable.
HandlePtr make_sync_handle(Store& store);

}  // namespace piecefs
