#include "gc/lists/readings.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <memory>

#include "gc/lists/line_forms.h"
#include "gc/lists/quoting.h"
#include "gc/lists/words.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr std::array kUnquoters{unquote_shell, unquote_doubled, unquote_escaped};

bool starts_quoted(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'') || text.starts_with("$'");
}

// A list in another encoding, or with colour codes, would name other pieces than it seems to.
void check_is_text(std::string_view word) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (!std::ranges::all_of(word, is_plain) && printable(word) != word) {
    fail(EINVAL,
         "{} has a control character or is not UTF-8; save the list as plain UTF-8, or give "
         "--literal if the name really has these bytes",
         excerpt(word));
  }
  if (has(word, "??")) {
    fail(EINVAL,
         "{} has question marks, which ls -q prints in place of other characters; use find, or "
         "give --literal if the name really has them",
         excerpt(word));
  }
}

void add_spellings(std::string_view text, Readings& readings) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kWrappers{{{"(", ")"},
                                                                                    {"{", "}"},
                                                                                    {"‘", "’"},
                                                                                    {"“", "”"},
                                                                                    {"`", "`"},
                                                                                    {"*", ""},
                                                                                    {"", "*"},
                                                                                    {"", ":"}}};
  if (has(text, "\\#")) readings.push_back(decode_rsync_escapes(text));
  readings.emplace_back(text);
  for (const auto& [open, close] : kWrappers) {
    const size_t marks = open.size() + close.size();
    if (text.size() > marks && text.starts_with(open) && text.ends_with(close)) {
      readings.push_back(unescape(text.substr(open.size(), text.size() - marks)));
      readings.emplace_back(text.substr(open.size(), text.size() - marks));
    }
  }
  if (has(text, "\\")) {
    readings.push_back(unescape(text));
    // Windows' paths. A backslash in front is more often an escape than a root.
    const bool is_root = has(text.substr(1), "\\") && !has_any(text, " \"'") &&
                         !has_any(text.substr(1, 1), "0123456789u#") && !text.starts_with("\\\\x");
    if (!text.starts_with('\\') || is_root) {
      std::ranges::replace(readings.emplace_back(text), '\\', '/');
    }
  }
}

void add_quoted_parts(std::string_view line, Readings& readings) {
  for (size_t at = 0; at < line.size(); ++at) {
    if (!starts_quoted(line.substr(at))) continue;
    if (at > 0 && std::isalnum(static_cast<uint8_t>(line[at - 1])) != 0) continue;
    for (const auto unquote : kUnquoters) {
      if (const auto part = unquote(line.substr(at))) {
        readings.push_back(part->text);
        readings.emplace_back(trim(part->text));
      }
    }
  }
}

Readings name_readings(std::string_view name) {
  Readings readings;
  name = trim(name);
  if (starts_quoted(name)) {
    for (const auto unquote : {unquote_doubled, unquote_shell, unquote_escaped}) {
      const auto part = unquote(name);
      if (part && part->length == name.size()) readings.push_back(part->text);
    }
  }
  if ((name.starts_with("‘") && name.ends_with("’")) ||
      (name.starts_with("“") && name.ends_with("”"))) {
    readings.push_back(unescape(name.substr(3, name.size() - 6)));
  }
  add_spellings(name, readings);
  return readings;
}

void add_word_runs(const std::vector<std::string_view>& words, Readings& readings) {
  for (auto first = words.begin(); first != words.end(); ++first) {
    for (auto last = first; last != words.end(); ++last) {
      const std::string_view run(first->begin(), last->end());
      add_spellings(run, readings);
      // A log's key=value, and the two ends of an SQL array.
      const size_t start = first->find_first_of("={") + 1;
      const size_t end = run.size() - (run.ends_with('}') ? 1 : 0);
      if (start < end && end - start < run.size())
        add_spellings(run.substr(start, end - start), readings);
    }
  }
}

bool is_alphanumeric(char letter) {
  return (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

// A node's or satellite's id in base58 mixes the cases, and so is not taken for a damaged piece id.
bool is_nearly_id(std::string_view word) {
  return word.size() >= 40 && word.size() <= 80 &&
         (made_of(word, "0123456789abcdefghijklmnopqrstuvwxyz") ||
          made_of(word, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
}

}  // namespace

Readings line_readings(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  if (words.size() > kMaxWordsInLine ||
      std::ranges::count(line, '"') + std::ranges::count(line, '\'') >
          4 * ptrdiff_t{kMaxWordsInLine}) {
    fail(EINVAL, "it has over {} words; put each entry on its own line, or give --column",
         kMaxWordsInLine);
  }
  std::ranges::for_each(words, check_is_text);
  const std::string_view bare = without_cr(line);
  const auto listing = long_listing(trim(line));
  const auto summed = checksummed_name(bare);
  Readings readings = name_readings(listing ? listing->name : summed.value_or(line));
  add_quoted_parts(line, readings);
  if (words.size() == 1 && words.front() == line) return readings;

  if (summed) add_spellings(*summed, readings);
  for (const std::string_view whole : padded_readings(line)) {
    add_spellings(whole, readings);
    for (size_t at = 0; listing && (at = whole.find(' ', at)) != std::string_view::npos;) {
      add_spellings(whole.substr(++at), readings);
    }
  }
  if (listing) return readings;
  // CSV leaves a space at a name's end unquoted.
  for (const std::string_view field : split_at(bare, ",;|\t")) add_spellings(field, readings);
  add_word_runs(words, readings);
  return readings;
}

std::vector<std::string_view> padded_readings(std::string_view line) {
  std::vector<std::string_view> readings{line};
  if (line.ends_with('\r')) readings.push_back(without_cr(line));
  // psql puts one space in front.
  for (size_t i = line.starts_with(' ') ? readings.size() : 0; i > 0; --i) {
    readings.push_back(readings[i - 1].substr(1));
  }
  return readings;
}

Readings cell_readings(std::string_view cell) {
  std::ranges::for_each(words_of(cell), check_is_text);
  Readings readings = name_readings(cell);
  if (trim(cell) == cell) return readings;
  for (const std::string_view whole : padded_readings(cell)) add_spellings(whole, readings);
  return readings;
}

Readings other_unicode_forms(const std::string& name) {
  Readings forms;
  if (std::ranges::all_of(name, isascii)) return forms;
  for (const auto normalise : {utf8proc_NFC, utf8proc_NFD}) {
    const std::unique_ptr<uint8_t, void (*)(void*)> form(
        normalise(reinterpret_cast<const uint8_t*>(name.c_str())), std::free);
    const char* text = reinterpret_cast<const char*>(form.get());
    if (text != nullptr && text != name) forms.emplace_back(text);
  }
  return forms;
}

FoundIds find_ids(std::string_view line, std::string_view directory) {
  constexpr size_t kFanOut = 2;  // the letters of a Storj id that name its directory
  constexpr size_t kRestLength = 50;
  FoundIds found;
  for (auto end = line.begin(); end != line.end();) {
    const auto start = std::find_if(end, line.end(), is_alphanumeric);
    end = std::find_if_not(start, line.end(), is_alphanumeric);
    std::string_view word(start, end);
    const std::string_view after(end, line.end());
    if (word.size() < 40 && !after.starts_with(kStorjSuffix)) continue;

    std::string joined;
    if (word.size() == kRestLength) {
      std::string_view parent(line.begin(), start);
      if (parent.ends_with('/') || parent.ends_with('\\')) {
        parent.remove_suffix(1);
      } else {
        parent = directory;
      }
      if (parent.size() == kFanOut ||
          (parent.size() > kFanOut && !is_alphanumeric(parent[parent.size() - kFanOut - 1]))) {
        joined = std::string(parent.substr(parent.size() - kFanOut)).append(word);
      }
    }
    const size_t x = word.substr(0, 2).find_first_of("xX");  // \x, 0x
    if (const auto hex = from_hex(x == std::string_view::npos ? word : word.substr(x + 1))) {
      found.hex.push_back(*hex);
    } else if (const auto id = from_base32(joined.empty() ? word : joined)) {
      if (joined.empty() && after.starts_with('/')) {
        found.satellite = word;
      } else {
        found.base32.push_back(*id);
      }
    } else if (is_nearly_id(word) || after.starts_with(kStorjSuffix)) {
      found.damaged = word;
    }
  }
  return found;
}

}  // namespace piecefs
