// Reads a keep-list as people make them. Each entry is expected to name exactly one piece, so that
// a sweep can count those that name none: headers, comments and directories are no entries, and a
// spare reading is another spelling of the whole entry, never a part of it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gc/piece_id.h"
#include "util/file.h"

namespace piecefs {

struct ListFormat {
  std::string namespace_name;
  bool literal = false;      // each line is exactly one path
  std::string column;        // if not empty, the list is a table and this names or numbers a column
  bool unambiguous = false;  // refuse a line that has more than one likely reading
};

struct ListEntry {
  std::string_view text;
  uint64_t line_number = 0;
  bool is_ambiguous = false;  // it is a name, and may be another than the likeliest
};

struct ListBatch {
  static constexpr size_t kNoEntry = SIZE_MAX;

  std::vector<ListEntry> entries;
  std::vector<PieceId> ids;        // the likeliest reading of each entry
  std::vector<PieceId> spare_ids;  // the other readings, which a filter must keep too
  // For each spare id, the index of the entry whose reading it is: kNoEntry for a header's.
  std::vector<size_t> spare_owners;
  uint64_t consumed_bytes = 0;  // about how far the reader has come in its input

  void add_spare(const PieceId& id, size_t owner) {
    spare_ids.push_back(id);
    spare_owners.push_back(owner);
  }

  void clear() {
    entries.clear();
    ids.clear();
    spare_ids.clear();
    spare_owners.clear();
  }
};

// Called for one batch at a time, in order, perhaps on another thread. A batch lasts for the call.
using ListConsumer = std::function<void(const ListBatch&)>;

// Reads `input` from its current position. EINVAL names a line and the cause.
void read_keep_list(const File& input, const ListFormat& format, const ListConsumer& consume);

}  // namespace piecefs
