#include "gc/lists/keep_list.h"

#include <future>

#include "gc/lists/entry_reader.h"
#include "gc/lists/line_forms.h"
#include "gc/lists/line_reader.h"
#include "gc/lists/readings.h"
#include "gc/lists/table_reader.h"
#include "gc/lists/words.h"
#include "util/error.h"

namespace piecefs {
namespace {

[[noreturn]] void refuse_ambiguous(std::string_view text) {
  fail(EINVAL,
       "{} can be read in several ways; list plain paths below the namespace, or give --literal",
       excerpt(text));
}

void add_entry(const ListEntry& entry, const PieceId& likely, const std::vector<PieceId>& spares,
               ListBatch& batch) {
  for (const PieceId& id : spares) batch.add_spare(id, batch.entries.size());
  batch.entries.push_back(entry);
  batch.ids.push_back(likely);
}

// What is passed over is no entry, but a piece of that very name is kept.
void add_namesakes(std::string_view text, const EntryReader& reader, ListBatch& batch) {
  for (const PieceId& id : reader.namesakes_of(text)) batch.add_spare(id, ListBatch::kNoEntry);
}

class ListParser {
 public:
  ListParser(const File& input, const ListFormat& format)
      : format_(format),
        lines_(input),
        reader_(format.namespace_name, format.literal),
        literal_(format.literal && !reader_.ids_only()) {}

  void run(const ListConsumer& consume) {
    while (const auto line = lines_.next()) {
      if (is_listed_directory(*line)) {
        lines_.blame([&] { add_namesakes(*line, reader_, batch_); });
      } else if (!take_plain_id(*line)) {
        lines_.blame([&] { take_line(*line); });
      }
      previous_line_ = *line;
      if (lines_.must_refill()) flush(consume);
    }
    flush(consume);
    consuming_.get();
  }

 private:
  void flush(const ListConsumer& consume) {
    batch_.consumed_bytes = lines_.consumed_bytes();
    if (consuming_.valid()) consuming_.get();
    std::swap(batch_, previous_batch_);
    batch_.clear();
    // Parsing keeps a core busy and probing waits for memory, so the two run side by side.
    consuming_ = std::async(std::launch::async, [this, &consume] { consume(previous_batch_); });
  }

  // find and tar print a directory just before what is in it, or just after. In any other list,
  // `v/12` before `v/12/thumb.jpg` may be a wrong spelling of `v/12.mp4`.
  bool is_listed_directory(std::string_view line) {
    std::string_view path = without_cr(line);
    const bool has_slash = path.ends_with('/');
    if (has_slash) path.remove_suffix(1);
    if (path.empty()) return false;
    if (!is_inside(lines_.upcoming(), path) && !is_inside(previous_line_, path)) return false;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const bool is_top = name == "." || name == "blobs" || name == format_.namespace_name;
    if (lines_.line_number() == 1) starts_at_top_ = is_top;
    return has_slash || path == "." || path.starts_with("./") || starts_at_top_;
  }

  bool take_plain_id(std::string_view line) {
    const std::string_view text = literal_ ? line : trim(line);
    const auto id = reader_.read_plain_id(text);
    if (!id) return false;
    batch_.entries.push_back({text, lines_.line_number()});
    batch_.ids.push_back(*id);
    expects_header_ = false;
    return true;
  }

  void take_line(std::string_view line) {
    if (literal_) return take_entry(line);
    std::string_view text = trim(line);
    check_is_no_table(text);
    check_line_form(text);
    if (is_boxed_ && !is_ruler(text)) {
      text = without_borders(text);
      line = text;
    }
    if (!take_frame(text)) {
      check_is_no_listing(text);
      return take_entry(line);
    }
    if (format_.unambiguous && !text.empty() && !reader_.ids_only()) refuse_ambiguous(text);
    add_namesakes(line, reader_, batch_);
  }

  void take_entry(std::string_view line) {
    reader_.read(line, ids_);
    if (!ids_.likely) return;
    const std::string_view text = without_cr(line);
    if (trim(text).ends_with('/') && (!literal_ || text.ends_with('/'))) {
      fail(EINVAL, "{} is a directory, and nothing in it is listed; use find . -type f",
           excerpt(text));
    }
    const bool is_ambiguous = ids_.spare.size() > (text == line ? 0 : 1);
    if (format_.unambiguous && is_ambiguous) refuse_ambiguous(text);
    add_entry({text, lines_.line_number(), is_ambiguous}, *ids_.likely, ids_.spare, batch_);
    expects_header_ = false;
  }

  // Takes what programs print around the entries, if `text` is such a line.
  bool take_frame(std::string_view text) {
    if (is_row_count(text)) expects_header_ = true;
    if (is_ruler(text)) is_boxed_ = !text.starts_with('-') && !text.starts_with("─");
    if (text.empty() || text == ".." || text == header_ || is_decoration(text)) return true;
    if (reader_.ids_only() && text.starts_with('#')) return true;
    if (!expects_header_ || text.contains("/")) return false;
    if (!is_column_name(text) && !is_ruler(trim(lines_.peek()))) return false;
    header_ = text;
    expects_header_ = false;
    return true;
  }

  void check_is_no_table(std::string_view text) const {
    const bool is_header = expects_header_ && !is_decoration(text) &&
                           is_header_of_several_columns(without_borders(text));
    if (!is_header && !is_ruler_of_several_columns(text)) return;
    fail(EINVAL, "{} is from a table of several columns; choose the pieces' with --column{}",
         excerpt(text), literal_advice());
  }

  void check_is_no_listing(std::string_view text) const {
    const auto programs = is_ls_heading(text) ? "ls" : listing_programs(text);
    if (!programs) return;
    fail(EINVAL, "{} looks like a line from {}; use find . -type f, or --column for a table{}",
         excerpt(text), *programs, literal_advice());
  }

  // "total 8", or the "sub:" above a directory's names. Elsewhere than ls puts them, they are
  // names.
  bool is_ls_heading(std::string_view text) const {
    const bool is_first = lines_.line_number() == 1;
    if (is_first && text.starts_with("total ")) return is_number(text.substr(6, 1));
    if (!text.ends_with(':')) return false;
    if (!is_first) return trim(previous_line_).empty() && !trim(lines_.peek()).empty();
    std::string directory = readings_of(text.substr(0, text.size() - 1)).front();
    if (directory.ends_with('/')) directory.pop_back();
    return directory == "." || directory.ends_with(format_.namespace_name);
  }

  std::string_view literal_advice() const {
    return reader_.ids_only() ? "" : ", or give --literal if it really is a name";
  }

  const ListFormat& format_;
  LineReader lines_;
  const EntryReader reader_;
  const bool literal_;
  ListBatch batch_;
  ListBatch previous_batch_;     // belongs to consuming_
  std::future<void> consuming_;  // declared after all that it reads, so that it is joined first

  EntryIds ids_;
  std::string_view previous_line_;
  bool starts_at_top_ = false;  // as a whole tree's listing does
  bool expects_header_ = true;
  std::string header_;     // joined outputs repeat it
  bool is_boxed_ = false;  // the rows have a border at each side
};

void read_column(const File& input, const ListFormat& format, const ListConsumer& consume) {
  constexpr size_t kBatchRows = 4096;
  const EntryReader reader(format.namespace_name, format.literal);
  TableReader table(input, {piece_column(format.column)});
  ListBatch batch;
  std::vector<std::string> texts(kBatchRows);
  EntryIds ids;
  for (bool more = true; more; batch.clear()) {
    for (size_t row = 0; row < kBatchRows && (more = table.next()); ++row) {
      texts[row] = table.cell(0);
      table.lines().blame([&] {
        const PieceId likely = reader.read_cell(texts[row], ids);
        const bool is_ambiguous = !ids.spare.empty();
        if (format.unambiguous && is_ambiguous) refuse_ambiguous(texts[row]);
        add_entry({texts[row], table.lines().line_number(), is_ambiguous}, likely, ids.spare,
                  batch);
      });
    }
    if (!more) {
      // With a column chosen by number, the heading could be a piece.
      add_namesakes(table.heading(0), reader, batch);
      for (const std::string& text : table.passed_over()) add_namesakes(text, reader, batch);
    }
    batch.consumed_bytes = table.lines().consumed_bytes();
    consume(batch);
  }
}

}  // namespace

void read_keep_list(const File& input, const ListFormat& format, const ListConsumer& consume) {
  if (!format.column.empty()) return read_column(input, format, consume);
  ListParser(input, format).run(consume);
}

}  // namespace piecefs
