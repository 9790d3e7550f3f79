#include "gc/lists/keep_list.h"

#include <future>

#include "gc/lists/entry_reader.h"
#include "gc/lists/line_forms.h"
#include "gc/lists/line_reader.h"
#include "gc/lists/shown_directories.h"
#include "gc/lists/table_reader.h"
#include "gc/lists/words.h"
#include "util/error.h"

namespace piecefs {
namespace {

[[noreturn]] void refuse_ambiguous(std::string_view text) {
  fail(EINVAL,
       "{} can be read in several ways; list plain paths below the namespace, or give --literal "
       "or --column",
       excerpt(text));
}

class ListParser {
 public:
  ListParser(const File& input, const ListFormat& format)
      : input_(input),
        lines_(input),
        reader_(format.namespace_name, format.literal),
        literal_(format.literal && !reader_.ids_only()),
        unambiguous_(format.unambiguous),
        satellite_(from_base32(format.namespace_name)) {}

  void run(const ListConsumer& consume) {
    while (const auto line = lines_.next()) {
      if (!take_bare_id(*line) && !take_plain_path(*line)) {
        lines_.blame([&] { take_line(*line); });
      }
      if (lines_.must_refill()) flush(consume);
    }
    if (const auto line = shown_.first_unlisted_line()) {
      fail(EINVAL,
           "{}, line {}: this is a directory, and nothing in it is listed; use find . -type f",
           input_.name(), *line);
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

  void add_entry(std::string_view text, const PieceId& id, bool is_ambiguous = false) {
    batch_.entries.push_back({text, lines_.line_number(), is_ambiguous});
    batch_.ids.push_back(id);
    expects_header_ = follows_blank_ = false;
  }

  void add_spares(const std::vector<PieceId>& ids, size_t owner = ListBatch::kNoEntry) {
    for (const PieceId& id : ids) batch_.add_spare(id, owner);
  }

  // The usual line of a long list. Below a directory, base32 letters are a name like any other.
  bool take_bare_id(std::string_view line) {
    if (!directories_.empty()) return false;
    const std::string_view text = literal_ ? without_cr(line) : trim(line);
    const auto id = bare_id(text.substr(reader_.ids_only() && text.starts_with("./") ? 2 : 0));
    if (!id || id == satellite_) return false;
    add_entry(text, *id);
    if (!shown_.empty()) shown_.add_entry(text);
    if (text.size() != line.size() && !reader_.ids_only()) {
      for (const std::string_view name : padded_readings(line)) {
        if (name != text) batch_.add_spare(piece_id(name), batch_.entries.size() - 1);
      }
    }
    return true;
  }

  // The short cut knows nothing of frames.
  bool take_plain_path(std::string_view line) {
    if (!directories_.empty() || expects_header_) return false;
    const auto id = reader_.read_plain_path(line);
    if (!id) return false;
    add_entry(line, *id);
    if (!shown_.empty()) shown_.add_entry(line);
    return true;
  }

  void take_line(std::string_view line) {
    if (literal_) return add_entries(line, reader_.read_line(line, {}));
    const std::string_view text = trim(line);
    check_line_form(text);
    const EntryIds ids = reader_.read_line(line, directories_);
    const bool has_id = reader_.ids_only() && !ids.likely.empty();
    const auto listing = long_listing(text);
    if (!has_id && take_frame(text, listing)) {
      // A piece could have such a name.
      if (unambiguous_ && !text.empty() && !ids.likely.empty()) refuse_ambiguous(text);
      add_spares(ids.likely);
      add_spares(ids.spare);
    } else if (has_id || !reader_.ids_only()) {
      add_entries(line, ids);
      if (listing || !shown_.empty()) shown_.add_entry(listing ? listing->name : text);
    } else if (!reader_.is_storj_directory(text, !directories_.empty())) {
      refuse_non_id(text);
    } else if (!directories_.empty() && !has(text, "/")) {
      shown_.add_directory(split_at(text, "\t").back(), lines_.line_number(), false);
    }
    follows_blank_ = text.empty();
  }

  void add_entries(std::string_view line, const EntryIds& ids) {
    const bool is_ambiguous =
        !reader_.ids_only() && ids.spare.size() > (line.ends_with('\r') ? 1 : 0);
    if (unambiguous_ && is_ambiguous) refuse_ambiguous(line);
    for (const PieceId& id : ids.likely) add_entry(without_cr(line), id, is_ambiguous);
    add_spares(ids.spare, ids.likely.empty() ? ListBatch::kNoEntry : batch_.entries.size() - 1);
  }

  // Takes what programs print around the entries, if `text` is such a line.
  bool take_frame(std::string_view text, const std::optional<LongListing>& listing) {
    if (is_row_count(text)) expects_header_ = true;
    if (text.empty() || is_decoration(text)) return true;
    if (!listing && text.ends_with(':')) {
      enter_directory(text.substr(0, text.size() - 1));
      return true;
    }
    if ((listing && listing->is_directory) || text.ends_with('/')) {
      shown_.add_directory(listing ? listing->name : text, lines_.line_number(),
                           listing ? listing->is_from_walk : text.starts_with("./"));
      return true;
    }
    if (expects_header_ && (is_ruler(trim(lines_.peek())) || looks_like_header(text))) {
      expects_header_ = false;
      return true;
    }
    return false;
  }

  // ls -R puts a blank line before each heading. With neither that nor a slash this may be a name
  // that ends in a colon, so the last certain heading stays in force beside it.
  void enter_directory(std::string_view heading) {
    const bool is_certain = follows_blank_ || has(heading, "/");
    directories_ = cell_readings(heading);
    if (is_certain) certain_directories_.clear();
    directories_.insert(directories_.end(), certain_directories_.begin(),
                        certain_directories_.end());
    if (is_certain) certain_directories_ = directories_;
    shown_.add_heading(heading, is_certain || lines_.peek().starts_with("total "));
  }

  const File& input_;
  LineReader lines_;
  const EntryReader reader_;
  const bool literal_;
  const bool unambiguous_;
  const std::optional<PieceId> satellite_;
  ListBatch batch_;
  ListBatch previous_batch_;     // belongs to consuming_
  std::future<void> consuming_;  // declared after all that it reads, so that it is joined first

  bool expects_header_ = true;
  bool follows_blank_ = true;
  Readings directories_;
  Readings certain_directories_;
  ShownDirectories shown_;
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
      const std::string_view text = texts[row] = table.cell(0);
      table.lines().blame([&] {
        reader.read_cell(text, ids);
        const bool is_ambiguous = !ids.spare.empty() && !bare_id(trim(text));
        if (format.unambiguous && is_ambiguous) refuse_ambiguous(text);
        batch.entries.insert(batch.entries.end(), ids.likely.size(),
                             {text, table.lines().line_number(), is_ambiguous});
      });
      batch.ids.insert(batch.ids.end(), ids.likely.begin(), ids.likely.end());
      for (const PieceId& id : ids.spare) batch.add_spare(id, batch.entries.size() - 1);
    }
    // With a column chosen by number, the heading could be a piece.
    if (!more && !table.heading(0).empty())
      batch.add_spare(piece_id(table.heading(0)), ListBatch::kNoEntry);
    if (!more) {
      for (const std::string& text : table.passed_over())
        batch.add_spare(piece_id(text), ListBatch::kNoEntry);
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
