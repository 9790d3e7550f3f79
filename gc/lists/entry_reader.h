// Turns the text of one entry, a list's line or a table's cell, into piece ids.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gc/lists/readings.h"
#include "gc/piece_id.h"

namespace piecefs {

// The id that `text` is, with nothing around it but space. Such text has no other likely reading.
std::optional<PieceId> bare_id(std::string_view text);

[[noreturn]] void refuse_non_id(std::string_view text);

struct EntryIds {
  std::vector<PieceId> likely;  // empty if the text names no piece
  std::vector<PieceId> spare;   // whatever else it may mean
};

// Failures are EINVAL, with a cause that lacks the line's number.
class EntryReader {
 public:
  // With `literal`, text is one path, and its spaces and quotes are part of it.
  EntryReader(std::string namespace_name, bool literal);

  // Whether every entry must spell an id, as in a satellite's namespace.
  bool ids_only() const { return satellite_.has_value(); }

  // A short cut for the paths that find prints, where they have just one reading.
  std::optional<PieceId> read_plain_path(std::string_view text) const;
  // `directories` are where ls -R may have been when it printed the line.
  EntryIds read_line(std::string_view line, const Readings& directories) const;
  // A cell must name a piece. `ids` is overwritten, and reused to spare allocations.
  void read_cell(std::string_view cell, EntryIds& ids) const;
  // Whether `line` shows the namespace's own directory, or one of a satellite's xx/ in it.
  bool is_storj_directory(std::string_view line, bool is_recursive_ls) const;

 private:
  // Where the readings of one entry lead.
  struct Resolution {
    std::vector<std::string> paths;  // below the namespace
    bool enters_namespace = false;
    std::string other_namespace;
    std::string outside;
  };

  EntryIds read_ids(std::string_view text, const Readings& directories) const;
  EntryIds read_names(std::string_view text, const Readings& readings) const;
  void resolve(std::string_view reading, Resolution& resolution) const;
  [[noreturn]] void refuse_other_namespace(std::string_view other) const;

  std::string namespace_;
  std::string way_in_;  // blobs/NS/
  std::optional<PieceId> satellite_;
  bool literal_;
};

}  // namespace piecefs
