// Stored rows, as the changes in memory make them.
#pragma once

#include <vector>

#include "fs/store/index/database.h"

namespace piecefs {

using RowVisitor = std::function<bool(const Row&)>;  // returns false to stop

// Visits the rows of `range`. `next_stored` gives the stored ones in order, and
// an earlier layer hides a later one.
void scan_layers(const std::function<std::optional<Row>()>& next_stored,
                 std::initializer_list<const Changes*> layers, const KeyRange& range,
                 const RowVisitor& visit);
// The same for LMDB's own rows.
void scan_layers(Database::Reader& reader, std::initializer_list<const Changes*> layers,
                 const KeyRange& range, const RowVisitor& visit);

}  // namespace piecefs
