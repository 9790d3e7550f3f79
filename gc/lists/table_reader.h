// Reads chosen columns of CSV, TSV, or the tables that psql and sqlite3 draw. A row that does not
// have as many cells as the first is refused, since its cells may have slipped.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gc/lists/line_reader.h"

namespace piecefs {

struct Column {
  std::string role;    // "node" or "piece", say
  std::string choice;  // a name or a number from 1; if empty, a usual name or the usual place
  std::vector<std::string_view> usual_names;
  std::string advice;  // how the user can choose it
};

Column piece_column(const std::string& choice);

class TableReader {
 public:
  TableReader(const File& input, std::vector<Column> columns);

  // Moves to the next row of data. EINVAL names a line and the cause.
  bool next();
  // The row's cell for `columns[column]`, which is never blank. It lasts until next().
  std::string_view cell(size_t column) const { return cells_[places_[column]]; }
  // What was taken for that column's name, if anything.
  std::string_view heading(size_t column) const {
    return header_.empty() ? std::string_view() : header_[places_[column]];
  }
  const LineReader& lines() const { return lines_; }
  // The comments, rulers and footers so far. A piece could have such a name.
  const std::set<std::string>& passed_over() const { return passed_over_; }

 private:
  bool find_header();
  bool places_from_header();
  void take_header(uint64_t line_number);
  // Both fill cells_ from the row that starts with `line`, and return all of that row.
  std::string_view take_layout_from(std::string_view line);
  std::string_view take_row(std::string_view line);
  void check_has_columns(std::string_view first_row) const;
  void pass_over(std::string_view line);
  bool is_data(std::string_view line);
  bool is_header() const;
  // Fills cells_, or returns false if a quote is still open at the end.
  bool split(std::string_view row);

  LineReader lines_;
  std::vector<Column> columns_;
  std::string_view separator_;
  std::vector<size_t> places_;  // empty until the layout is known
  size_t width_ = 0;
  std::vector<std::string> header_;  // empty if there is none
  uint64_t header_line_ = 0;

  std::vector<std::string_view> cells_;
  std::string joined_lines_;
  std::string unquoted_;  // never grows past its capacity while cells_ points into it
  std::set<std::string> passed_over_;
};

}  // namespace piecefs
