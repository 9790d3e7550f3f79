#include "gc/lists/table_reader.h"

#include <algorithm>
#include <array>

#include "gc/lists/line_forms.h"
#include "gc/lists/quoting.h"
#include "gc/lists/words.h"
#include "util/error.h"

namespace piecefs {
namespace {

constexpr std::array<std::string_view, 5> kSeparators{"\t", "│", "|", ";", ","};
constexpr size_t kMaxTitleLines = 20;

std::optional<size_t> chosen_place(const Column& column) {
  if (!is_number(column.choice) || column.choice.size() > 6) return std::nullopt;
  if (std::stoul(column.choice) == 0) fail(EINVAL, "columns are numbered from 1");
  return std::stoul(column.choice) - 1;
}

// The places of the cells that have the column's name, or a usual one. A name that starts with
// the role, such as piece_id, settles it.
std::vector<size_t> named_places(const Column& column, const std::vector<std::string_view>& cells) {
  const bool is_named = !column.choice.empty() && !chosen_place(column);
  std::vector<size_t> places;
  for (const std::string_view name :
       is_named ? std::vector<std::string_view>{column.choice} : column.usual_names) {
    for (size_t place = 0; place < cells.size(); ++place) {
      if (column_key(cells[place]) == column_key(name)) places.push_back(place);
    }
    if (!places.empty() && name.starts_with(column.role)) break;
  }
  return places;
}

bool is_blank(std::string_view cell) { return trim(cell).empty(); }

}  // namespace

Column piece_column(const std::string& choice) {
  return {"piece",
          choice,
          {"piece_id", "piece", "path", "digest", "hash", "name", "key", "id"},
          "give --column"};
}

TableReader::TableReader(const File& input, std::vector<Column> columns)
    : lines_(input), columns_(std::move(columns)) {
  if (!find_header()) places_.clear();
}

bool TableReader::find_header() {
  std::string_view ahead = lines_.upcoming();
  for (size_t number = 1; number <= kMaxTitleLines && !ahead.empty(); ++number) {
    const std::string_view line = ahead.substr(0, ahead.find(lines_.terminator()));
    ahead.remove_prefix(std::min(line.size() + 1, ahead.size()));
    for (const std::string_view separator : kSeparators) {
      separator_ = separator;
      if (!split(line) || !places_from_header()) continue;
      width_ = cells_.size();
      take_header(number);
      return true;
    }
  }
  return false;
}

// One usual name is not enough for a header: a piece could be called "key".
bool TableReader::places_from_header() {
  places_.clear();
  bool has_chosen_name = false;
  bool has_only_names = true;
  for (const Column& column : columns_) {
    const std::vector<size_t> named = named_places(column, cells_);
    const auto place = chosen_place(column);
    if (place ? *place >= cells_.size() : named.empty()) return false;
    if (!place && named.size() > 1) {
      fail(EINVAL, "both {} and {} could be the column of the {}; {}", excerpt(cells_[named[0]]),
           excerpt(cells_[named[1]]), column.role, column.advice);
    }
    places_.push_back(place ? *place : named.front());
    has_chosen_name |= !place && !column.choice.empty();
    has_only_names &= std::ranges::count(named, places_.back()) != 0;
  }
  return has_chosen_name || has_only_names;
}

void TableReader::take_header(uint64_t line_number) {
  header_line_ = line_number;
  for (const std::string_view name : cells_) header_.emplace_back(trim(name));
}

std::string_view TableReader::take_layout_from(std::string_view line) {
  // Names seldom hold a tab. Of the others, the first to appear is the likeliest.
  const auto first_place = [&](std::string_view separator) { return line.find(separator); };
  separator_ = line.contains("\t") ? "\t" : std::ranges::min(kSeparators, {}, first_place);
  const std::string_view row = take_row(line);
  width_ = cells_.size();
  if (is_ruler(trim(lines_.peek()))) take_header(lines_.line_number());
  check_has_columns(row);
  for (const Column& column : columns_) {
    const auto place = chosen_place(column);
    // The usual order is only a guess, and a usual name here may be part of a header.
    const bool is_usual = width_ == columns_.size() && named_places(column, cells_).empty();
    if (place ? *place >= width_ : !is_usual) {
      lines_.refuse(fmt::format("the column of the {} is unclear in {}; {}", column.role,
                                excerpt(row), column.advice));
    }
    places_.push_back(place.value_or(places_.size()));
  }
  return row;
}

void TableReader::check_has_columns(std::string_view first_row) const {
  const auto is_named = [&](const Column& column) { return !named_places(column, cells_).empty(); };
  const bool is_header = std::ranges::any_of(columns_, is_named);
  for (const Column& column : columns_) {
    if (is_named(column) || chosen_place(column)) continue;
    if (!column.choice.empty()) {
      lines_.refuse(fmt::format("there is no column named {} in {}", excerpt(column.choice),
                                excerpt(first_row)));
    }
    if (is_header) {
      lines_.refuse(
          fmt::format("the header {} has no {} column; add one, or if it has another name, {}",
                      excerpt(first_row), column.role, column.advice));
    }
  }
  if (width_ < columns_.size()) {
    lines_.refuse(fmt::format("{} is one cell, but the table needs a {} column and a {} column",
                              excerpt(first_row), columns_[0].role, columns_[1].role));
  }
}

std::string_view TableReader::take_row(std::string_view line) {
  if (split(line)) return line;
  joined_lines_ = line;
  const uint64_t first_line = lines_.line_number();
  do {
    const auto more = lines_.next();
    if (!more || joined_lines_.size() > kMaxLineBytes) {
      lines_.refuse(fmt::format("the quote that opens on line {} is not closed", first_line));
    }
    joined_lines_.append("\n").append(*more);
  } while (!split(joined_lines_));
  return joined_lines_;
}

bool TableReader::split(std::string_view row) {
  const bool is_csv = separator_ == "," || separator_ == ";";
  row = without_cr(row);
  if (!is_csv && separator_ != "\t" && row.size() > 2 * separator_.size() &&
      row.starts_with(separator_) && row[separator_.size()] == ' ' && row.ends_with(separator_)) {
    row = row.substr(separator_.size(), row.size() - 2 * separator_.size());
  }
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(row.size());
  while (true) {
    size_t end = row.find(separator_);
    std::string_view cell = row.substr(0, end);
    if (const std::string_view text = trim(cell); text.starts_with('"')) {
      const size_t start = text.data() - row.data();
      const auto quoted = unquote_doubled(row.substr(start));
      // Elsewhere a quote may be part of a name, so the cell keeps it for both readings.
      if (!quoted && is_csv) return false;
      const size_t close = quoted ? start + quoted->length : 0;
      const size_t next = row.find(separator_, close);
      if (quoted && is_blank(row.substr(close, next - close))) {
        end = next;
        cell = row.substr(0, end);
        if (is_csv) {
          unquoted_ += quoted->text;
          cell = std::string_view(unquoted_).substr(unquoted_.size() - quoted->text.size());
        }
      }
    }
    cells_.push_back(cell);
    if (end == std::string_view::npos) return true;
    row.remove_prefix(end + separator_.size());
  }
}

// Joined outputs repeat their header.
bool TableReader::is_header() const { return std::ranges::equal(cells_, header_, {}, trim); }

void TableReader::pass_over(std::string_view line) {
  passed_over_.emplace(line);
  // Before the layout is known, it could be a row.
  const auto place = places_.empty() ? chosen_place(columns_.back()) : std::nullopt;
  const std::vector<std::string_view> cells = split_at(line, ",;|\t");
  if (place && *place < cells.size()) passed_over_.emplace(cells[*place]);
}

bool TableReader::is_data(std::string_view line) {
  while (cells_.size() > width_ && is_blank(cells_.back())) cells_.pop_back();
  const auto blank = std::ranges::find_if(
      places_, [&](size_t place) { return place >= cells_.size() || is_blank(cells_[place]); });
  if (cells_.size() == width_ && blank == places_.end()) return !is_header();
  if (lines_.line_number() < header_line_ || is_decoration(trim(line))) return false;
  if (cells_.size() == 1 && line.starts_with('#')) return false;
  if (cells_.size() != width_) {
    lines_.refuse(fmt::format(
        "{} has {} cell(s) where the table has {}; a value with a separator in it needs quotes",
        excerpt(line), cells_.size(), width_));
  }
  lines_.refuse(fmt::format("the {} is missing", columns_[blank - places_.begin()].role));
}

bool TableReader::next() {
  while (const auto line = lines_.next()) {
    const std::string_view text = trim(*line);
    lines_.blame([&] { check_line_form(text); });
    if (text.empty()) continue;
    // In a wider table, is_data() tells a comment from a row by its cells.
    const bool is_comment = width_ <= 1 && is_decoration(text);
    if (is_comment || is_ruler(text) || is_row_count(text)) {
      pass_over(text);
      continue;
    }
    const std::string_view row = places_.empty() ? take_layout_from(*line) : take_row(*line);
    if (places_.size() == 2 && places_[0] == places_[1]) {
      lines_.refuse(
          fmt::format("the {} and the {} are one column", columns_[0].role, columns_[1].role));
    }
    if (is_data(row)) return true;
  }
  return false;
}

}  // namespace piecefs
