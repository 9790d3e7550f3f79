// Turns the text of one entry, a list's line or a table's cell, into piece ids.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gc/piece_id.h"

namespace piecefs {

struct EntryIds {
  std::optional<PieceId> likely;  // none if the text is blank, or the namespace's own directory
  std::vector<PieceId> spare;     // whatever else it may mean
};

// Failures are EINVAL, with a cause that lacks the line's number.
class EntryReader {
 public:
  // With `literal`, text is one path, and its spaces and quotes are part of it.
  EntryReader(std::string namespace_name, bool literal);

  // Whether every entry must spell an id, as in a satellite's namespace.
  bool ids_only() const { return satellite_.has_value(); }

  // A short cut for the usual line of a long list: an id, alone or as find prints a satellite's.
  std::optional<PieceId> read_plain_id(std::string_view text) const;
  // `ids` is overwritten, and reused to spare allocations.
  void read(std::string_view text, EntryIds& ids) const;
  // As read(), but a cell must name a piece. Returns the likeliest reading.
  PieceId read_cell(std::string_view cell, EntryIds& ids) const;
  // The pieces that could have a header, a comment or a directory for their name.
  std::vector<PieceId> namesakes_of(std::string_view text) const;

 private:
  bool is_own_satellite(const PieceId& id) const { return id == satellite_; }
  std::optional<PieceId> read_satellite_id(std::string_view text) const;
  void read_name(std::string_view text, EntryIds& ids) const;
  // Both add to `ids`, the likeliest first. The former is false if `path` leaves the namespace.
  bool add_ids_of_any_path(std::string_view path, std::vector<PieceId>& ids) const;
  void add_ids_of_piece_path(std::string_view path, std::vector<PieceId>& ids) const;

  // What follows blobs/NS/ or trash/NS/DAY/.
  std::optional<std::string_view> part_below_namespace(std::string_view path) const;
  void check_is_in_no_other_satellite(std::string_view path) const;
  void check_holds_one_id(std::string_view text) const;
  [[noreturn]] void refuse_outside(std::string_view path) const;
  [[noreturn]] void refuse_other_namespace(std::string_view other) const;

  std::string namespace_;
  std::string way_in_;  // blobs/NS/
  std::optional<PieceId> satellite_;
  bool literal_;
};

}  // namespace piecefs
