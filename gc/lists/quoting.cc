#include "gc/lists/quoting.h"

#include <charconv>
#include <filesystem>

#include "gc/piece_id.h"

namespace piecefs {
namespace {

unsigned take_digits(std::string_view& text, size_t most, int base) {
  const std::string_view digits = text.substr(0, most);
  unsigned value = 0;
  text.remove_prefix(std::from_chars(digits.begin(), digits.end(), value, base).ptr - text.begin());
  return value;
}

// Takes a whole run of \uXXXX, since a character may need two. `text` starts after the first \u.
std::string take_utf16_escapes(std::string_view& text) {
  std::u16string units(1, take_digits(text, 4, 16));
  while (text.starts_with("\\u")) {
    text.remove_prefix(2);
    units += static_cast<char16_t>(take_digits(text, 4, 16));
  }
  try {
    return std::filesystem::path(units).string();  // the standard library's one way to UTF-8
  } catch (const std::filesystem::filesystem_error&) {
    return "?";  // half a pair
  }
}

// `text` starts after the backslash.
std::string take_escape(std::string_view& text) {
  constexpr std::string_view kLetters = "abtnvfr";  // in the order of their codes
  const char letter = text.front();
  if (letter >= '0' && letter <= '7') return {static_cast<char>(take_digits(text, 3, 8))};
  // PostgreSQL writes an id so.
  if (letter == 'x' && from_hex(text.substr(1, 2 * sizeof(PieceId)))) return "\\";
  text.remove_prefix(1);
  if (letter == 'x') return {static_cast<char>(take_digits(text, 2, 16))};
  if (letter == 'u') return take_utf16_escapes(text);
  const size_t index = kLetters.find(letter);
  return {index == std::string_view::npos ? letter : static_cast<char>('\a' + index)};
}

}  // namespace

std::string decode_percents(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find('%')) != std::string_view::npos;) {
    plain += text.substr(0, at);
    text.remove_prefix(at + 1);
    std::string_view rest = text;
    const unsigned byte = take_digits(rest, 2, 16);
    const bool is_escape = text.size() - rest.size() == 2;
    plain += is_escape ? static_cast<char>(byte) : '%';
    if (is_escape) text = rest;
  }
  return plain.append(text);
}

std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const char letter = text.front();
    text.remove_prefix(1);
    plain += letter == '\\' && !text.empty() ? take_escape(text) : std::string{letter};
  }
  return plain;
}

std::optional<Unquoted> unquote_doubled(std::string_view text) {
  std::string plain;
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text[0]) {
      ++at;
      if (at == text.size() || text[at] != text[0]) return Unquoted{plain, at};
    }
    plain += text[at];
  }
  return std::nullopt;
}

std::optional<Unquoted> unquote_escaped(std::string_view text) {
  for (size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == text[0]) return Unquoted{unescape(text.substr(1, at - 1)), at + 1};
  }
  return std::nullopt;
}

std::optional<Unquoted> unquote_shell(std::string_view text) {
  Unquoted word;
  while (true) {
    const std::string_view rest = text.substr(word.length);
    if (rest.starts_with("\\'")) {
      word.text += '\'';
      word.length += 2;
    } else if (rest.starts_with("$'")) {
      const auto part = unquote_escaped(rest.substr(1));
      if (!part) return std::nullopt;
      word.text += part->text;
      word.length += 1 + part->length;
    } else if (rest.starts_with('\'') || rest.starts_with('"')) {
      const size_t end = rest.find(rest[0], 1);
      if (end == std::string_view::npos) return std::nullopt;
      word.text += rest.substr(1, end - 1);
      word.length += end + 1;
    } else {
      return word;
    }
  }
}

}  // namespace piecefs
