#include "gc/lists/readings.h"

#include <utf8proc.h>

#include <algorithm>

#include "gc/lists/quoting.h"
#include "gc/lists/words.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

bool starts_quoted(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'') || text.starts_with("$'");
}

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

bool is_text_as_it_stands(std::string_view text) {
  return is_printable_ascii(text) || printable(text) == text;
}

// A list in another encoding, or with colour codes, would name other pieces than it seems to.
void check_is_text(std::string_view word) {
  if (is_text_as_it_stands(word)) return;
  fail(EINVAL,
       "{} has a control character or is not UTF-8; save the list as plain UTF-8, or give "
       "--literal if the name really has these bytes",
       excerpt(word));
}

// What is inside the quotes, if they enclose all of `text`.
Readings unquoted_readings(std::string_view text) {
  if ((text.starts_with("‘") && text.ends_with("’")) ||
      (text.starts_with("“") && text.ends_with("”"))) {
    constexpr size_t kQuoteBytes = 3;
    return {std::string(text.substr(kQuoteBytes, text.size() - 2 * kQuoteBytes))};
  }
  Readings readings;
  if (!starts_quoted(text)) return readings;
  const auto add_if_whole = [&](const std::optional<Unquoted>& part) {
    // An item of a JSON array has a comma after it.
    if (!part || (part->length != text.size() && text.substr(part->length) != ",")) return;
    readings.emplace_back(trim(part->text));
    readings.push_back(part->text);
  };
  add_if_whole(unquote_doubled(text));
  add_if_whole(unquote_escaped(text));
  // A shell would take SQL's 'it''s' for its.
  if (readings.empty()) add_if_whole(unquote_shell(text));
  return readings;
}

// A backslash may be part of the name, an escape, or Windows' separator.
void add_with_backslash_readings(const std::string& name, Readings& readings) {
  if (!name.contains("\\")) return readings.push_back(name);
  std::string slashed = name;
  std::ranges::replace(slashed, '\\', '/');
  const bool is_windows_path = name.starts_with(".\\") || name.find(":\\") == 1;
  if (is_windows_path) readings.push_back(slashed);
  readings.insert(readings.end(), {name, unescape(name), slashed});
}

}  // namespace

Readings readings_of(std::string_view text) {
  if (!is_text_as_it_stands(text)) std::ranges::for_each(words_of(text), check_is_text);
  const std::string_view trimmed = trim(text);
  Readings names = unquoted_readings(trimmed);
  names.emplace_back(trimmed);
  if (trimmed != text) {
    for (const std::string_view padded : {text, without_cr(text)}) {
      names.emplace_back(padded);
      // psql puts one space in front.
      if (padded.starts_with(' ')) names.emplace_back(padded.substr(1));
    }
  }
  Readings readings;
  for (const std::string& name : names) add_with_backslash_readings(name, readings);
  readings.erase(std::unique(readings.begin(), readings.end()), readings.end());
  return readings;
}

bool reads_as_it_stands(std::string_view text) {
  return is_text_as_it_stands(text) && !text.contains("\\") && !starts_quoted(text) &&
         !text.starts_with("‘") && !text.starts_with("“") && trim(text).size() == text.size();
}

Readings other_unicode_forms(std::string_view name) {
  const auto is_wide = [](uint8_t byte) { return byte > 0x7f; };
  const auto* const first = std::ranges::find_if(name, is_wide);
  if (first == name.end()) return {};
  // Of the ASCII around them, only the letter before an accent takes part.
  const size_t start = std::max<size_t>(first - name.begin(), 1) - 1;
  const size_t end = name.rend() - std::find_if(name.rbegin(), name.rend(), is_wide);
  const std::string_view part = name.substr(start, end - start);

  // No character decomposes into over twice as many as it has bytes.
  std::vector<utf8proc_int32_t> decomposed(2 * part.size());
  const auto count = utf8proc_decompose(reinterpret_cast<const uint8_t*>(part.data()), part.size(),
                                        decomposed.data(), decomposed.size(), UTF8PROC_DECOMPOSE);
  if (count < 0 || count > std::ssize(decomposed)) return {};
  decomposed.resize(count + 1);  // encoding adds a NUL
  Readings forms;
  for (const auto option : {UTF8PROC_COMPOSE, UTF8PROC_DECOMPOSE}) {
    std::vector<utf8proc_int32_t> buffer = decomposed;
    const auto bytes = utf8proc_reencode(buffer.data(), count,
                                         static_cast<utf8proc_option_t>(option | UTF8PROC_STABLE));
    const std::string_view form(reinterpret_cast<const char*>(buffer.data()), bytes);
    if (form != part) forms.emplace_back(name).replace(start, part.size(), form);
  }
  return forms;
}

}  // namespace piecefs
